"""Add node attributes, directions, weights and times to a sample whose edges are complete."""
