"""Revise a built graph by edge swaps, each judged by its exact gain in the reward."""
