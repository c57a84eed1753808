"""Training commands as Ray jobs: `client` sends one, and `worker` runs it on the cluster."""
