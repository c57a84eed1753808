"""The process of the GraphOpt paper."""
