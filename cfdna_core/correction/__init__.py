"""Fitting one correction to a study, and correcting prepared profiles with it."""
