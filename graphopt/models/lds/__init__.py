"""LDS for users: read a table, label its rows, learn a graph between them, and store the run."""
