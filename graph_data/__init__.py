"""The graph types, with their file formats, datasets, splits and metrics."""
