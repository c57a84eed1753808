"""What `fit`, `pretrain` and `lds` return, and how it is trained.

`fitting` and `pretraining` make the models in `graph`, `knowledge` and `pretrained`, and both run
SAC through `training`. The other modules hold what the models' methods do. `lds` stands apart.
"""
