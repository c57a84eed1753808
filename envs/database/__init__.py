"""Draw a look-alike of linked tables: how their rows link, and then their columns."""
