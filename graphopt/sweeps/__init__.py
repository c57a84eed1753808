"""Sweeps over the settings of `fit`, `pretrain` and `lds`. `search` holds the shared code."""
