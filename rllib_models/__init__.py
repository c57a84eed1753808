"""Networks and their training: encoders, link scorers, and SAC on RLlib."""
