"""The compiled formation kernel: `layout` holds a graph, `turns` grows it."""
