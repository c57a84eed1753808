"""Knowledge graphs: fit, generate, compare, complete and evaluate on triples."""
