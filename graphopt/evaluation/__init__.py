"""`evaluate`, which measures link prediction on graphs and knowledge graphs."""
