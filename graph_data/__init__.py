"""The graph types, with their files, data sets, splits and metrics."""
