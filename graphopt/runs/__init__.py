"""Run folders and other results on disk."""
