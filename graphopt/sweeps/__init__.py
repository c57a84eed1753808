"""Sweeps of `fit`, `pretrain` and `lds`. `search` has what they share."""
