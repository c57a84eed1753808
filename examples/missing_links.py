"""List the likeliest missing links, after checking how well held-out ones are found."""

import networkx as nx

import graphopt

graph = nx.les_miserables_graph()
print(graphopt.evaluate(graph, methods="ranker"))
print(graphopt.fit(graph, preset="quick").predict(top=5, node="Valjean"))
