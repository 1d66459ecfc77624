"""Profiles and their sample sheet, aligned and prepared as a study."""
