"""The fixed measurements of a window, which the network and the monitor both read."""
