"""Read and write graphs and tables. Start at `reading`, which every input goes through."""
