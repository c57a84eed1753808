"""Link prediction in plain graphs: the `ranker`, `policy` and `embed` methods, and baselines."""
