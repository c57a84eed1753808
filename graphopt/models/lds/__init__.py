"""Label a table's rows and learn the graph between them."""
