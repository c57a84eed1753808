"""The formation process with typed, directed edges, and the path evidence that it uses."""
