"""The daemon's parts put together, and what systemd is told of them."""
