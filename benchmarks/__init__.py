"""To add a benchmark, write a module with a `measure() -> Result`, and name it in `__main__`."""
