"""The compiled formation kernel: `layout` holds a graph, `growth` grows it."""
