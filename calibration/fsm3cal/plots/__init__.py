"""Figures of what the network makes of signal."""
