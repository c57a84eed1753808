"""Graphs and their files: the graph type, readers, writers, splits, statistics and baselines."""
