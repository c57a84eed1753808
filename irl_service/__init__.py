"""Inverse RL: the reward network, its loss, trajectory stores and the actor that hosts them."""
