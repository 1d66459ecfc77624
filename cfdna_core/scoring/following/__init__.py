"""Following one donor from draw to draw."""
