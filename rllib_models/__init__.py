"""The encoder, behaviour cloning, and SAC on RLlib."""
