"""All that the app uses of the core."""
