"""Datasets that can be loaded by name."""
