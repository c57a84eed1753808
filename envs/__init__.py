"""The formation processes, which build a graph step by step, and the code that they share.

Start at `process`, the interface. `degrees`, `growth`, `triples` and `single_edge` implement it.
`kernel` is the compiled code that builds a graph, `revision` then improves it by edge swaps, and
`annotation` adds attributes, directions, weights and times.
"""
