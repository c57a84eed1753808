"""What `fit` and `lds` return, and how it is trained."""
