"""Files in and out: readers, writers, and the container of saved models and projects."""
