"""Effects of named terms: an exponential random graph model (ERGM), given the degrees.

`terms` names the statistics, `swaps` and `chain` sample the model, and `estimation` fits it.
"""
