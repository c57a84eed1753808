"""Training commands as Ray jobs: `client` sends one, and `cli.worker` runs it there."""
