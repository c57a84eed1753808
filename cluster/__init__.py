"""Start or join Ray, and run jobs, tasks and sweeps on it."""
