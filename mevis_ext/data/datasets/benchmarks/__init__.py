"""One reader for each benchmark's annotations."""
