"""Differential privacy: noisy measurements of a graph, and samples that use nothing else."""
