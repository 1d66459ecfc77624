"""Whether correction helps a classifier to find cancer."""
