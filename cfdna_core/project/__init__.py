"""A project's files and choices, its run, and the analyses of that run."""
