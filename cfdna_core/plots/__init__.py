"""Plotly figures of results, shared by the app and the report."""
