"""Knowledge-graph completion: the ComplEx embedding, the policy's scorer and the ranker.

A role is a relation with a direction: role 2r is relation r, and role 2r + 1 is its reciprocal. An
arc is a row (anchor, role, answer), and a query is an (anchor, role) whose answer is wanted.
"""
