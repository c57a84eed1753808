"""SAC on RLlib. Every use of an RLlib name that is not stable API is in this package."""
