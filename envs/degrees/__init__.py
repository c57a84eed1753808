"""The default process: nodes take turns to spend a given degree."""
