"""Linked tables: their keys, and how they are read from and written to each kind of source."""
