"""Whole jobs: fitting, comparing, choosing, running and saving."""
