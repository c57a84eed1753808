"""An objective: how well a network holds together as it loses its busiest nodes.

In this folder: graphopt fit DATA -o RUN --objective robustness:robustness
As a script, it fits a small graph, and prints the objective of that graph and of three samples.
"""

import networkx as nx

import graphopt


def robustness(graph: nx.Graph) -> float:
    """Remove the nodes by falling degree, and return the largest component's mean share of them."""
    parts, sizes, largest, total = nx.utils.UnionFind(), {}, 0, 0
    # Putting the nodes back in reverse needs only one pass over the edges.
    for node in sorted(graph, key=graph.degree):
        total += largest
        roots = {parts[other] for other in graph[node] if other in sizes}
        size = sizes[node] = 1 + sum(sizes[root] for root in roots)
        parts.union(node, *roots)
        sizes[parts[node]], largest = size, max(largest, size)
    return total / len(graph) ** 2


if __name__ == "__main__":
    real = nx.Graph(nx.les_miserables_graph().edges)
    model = graphopt.fit(real, preset="quick", objective=robustness)
    print(f"real: {robustness(real):.3f}")
    for sample in model.generate(3):
        print(f"sample: {robustness(sample):.3f}")
