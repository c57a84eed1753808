"""Statistics of graphs, metrics of rankings, and the baselines beside them."""
