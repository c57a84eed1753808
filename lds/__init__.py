"""Learning Discrete Structures (LDS; Franceschi et al., 2019) on sparse candidate edges.

`bilevel` learns the graph, and `final_fit` then trains the classifier on it. The labelled rows form
three sets: training rows fit the GCN, outer rows fit the graph, and early-stop rows select the best
graph. "Given" edges come from the user. "Stored" rows are the rows seen in training.
"""
