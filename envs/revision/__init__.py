"""Improve a built graph by Metropolis edits, each accepted by its exact change in the reward.

Start at `revising`, which schedules the edge swaps of `swaps`. `directions` and `attributes` apply
the same idea to the directions of edges and to the attributes of nodes.
"""
