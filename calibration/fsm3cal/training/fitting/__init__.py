"""Makes a model from labelled recordings: its line network, its limits and its weights."""
