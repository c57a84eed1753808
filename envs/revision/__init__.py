"""Edit a graph's edges, directions or attributes, by each edit's exact gain in reward."""
