"""Self-contained HTML reports. `page` renders them, and each kind of output has a module."""
