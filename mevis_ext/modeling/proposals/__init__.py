"""Finding the objects of one frame."""
