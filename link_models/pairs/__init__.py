"""Scorers of missing links in plain graphs: the ranker, the link encoder and their top-k search."""
