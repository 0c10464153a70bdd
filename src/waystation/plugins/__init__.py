"""The built-in plugins. They import only the SDK and the contracts, as anyone's would."""
