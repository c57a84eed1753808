"""The default process, in which nodes take turns to choose partners up to a given degree."""
