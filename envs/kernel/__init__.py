"""The numba kernel that builds a graph with given degrees.

Each node starts with as many stubs (half-edges) as its degree budget. Nodes take turns. The node
whose turn it is, the active node or chooser, draws partners until its stubs are used. A node is
open while it offers stubs to others. `layout` defines the arrays, and `turns` has the main loop.
"""
