"""The models that `fit`, `pretrain` and `lds` return, and their training.

`fitting` and `pretraining` make the models in `graph`, `knowledge` and `pretrained`. Both run SAC
through `training`. The other modules implement the models' methods. `lds` is independent.
"""
