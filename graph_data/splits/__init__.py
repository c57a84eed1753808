"""Holding out edges, triples and labels."""
