"""Reading and writing graphs and tables. `reading` is the door."""
