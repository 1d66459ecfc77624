"""Showing a run: the exhibits that the app and the report share, the record, and the report."""
