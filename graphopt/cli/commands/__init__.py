"""One module for each group of commands. Each defines a Typer `app`."""
