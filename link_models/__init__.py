"""Link prediction for pairs of nodes and for knowledge-graph triples. It does not use RLlib."""
