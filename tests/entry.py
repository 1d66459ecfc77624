"""What AppTest runs: app.py's router, without the server around it."""

from cfdna_app import steps

steps.navigate()
