"""Split edges, triples and labels into training and held-out sets."""
