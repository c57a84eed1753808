"""Growth with nothing given: nodes arrive, and a network picks their partners or stops."""
