"""Learning discrete structures (Franceschi et al., 2019) on a sparse set of candidate edges."""
