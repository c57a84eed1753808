"""`compare` and `evaluate`."""
