"""Generate graphs like Les Misérables, at its own size and at ten times that."""

import networkx as nx

import graphopt

graph = nx.les_miserables_graph()
# Leave the preset out for the whole method, which starts Ray and is far more accurate.
model = graphopt.fit(graph, preset="quick")

# Samples are anonymous by default. With the real ids, `compare` can measure their overlap.
samples = model.generate(5, anonymous=False)
print(graphopt.compare(graph, samples)[["real", "mean", "error"]].round(2))
print(model.generate(nodes=770)[0])
print("Most like", model.explain().mechanism)
