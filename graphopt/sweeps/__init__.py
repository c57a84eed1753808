"""Sweeps of `fit` and `lds`. `cluster.sweep` runs their trials."""
