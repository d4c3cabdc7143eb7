"""Labelled recordings, and the fitting and scoring of models on them."""
