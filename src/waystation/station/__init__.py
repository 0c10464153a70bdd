"""The process that holds a home: its lock, its workers, its plugins and its socket."""
