"""A Sparkplug B 3.0 edge node, with each asset as a device."""
