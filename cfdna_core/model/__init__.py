"""Fitting a correction, and the model that corrects and scores samples with it."""
