"""What may happen: rule matching and the hook pipeline, as pure functions of their input."""
