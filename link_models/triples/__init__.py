"""Knowledge-graph models: the ComplEx embedding, the link scorers and the ranker."""
