"""The formation process for knowledge graphs, and the relation paths that it uses as evidence.

`graph_data.triple_index` defines role, anchor and group. A group's budget is the number of partners
that it still needs in order to match the observed graph.
"""
