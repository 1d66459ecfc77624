"""Held-out evidence about a correction: the bias left and the signal kept."""
