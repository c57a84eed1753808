"""Scorers of missing links, for pairs of nodes and for triples. No RLlib is in them."""
