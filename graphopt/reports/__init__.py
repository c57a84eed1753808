"""Self-contained HTML reports. `page` is their form; a module for each kind fills it."""
