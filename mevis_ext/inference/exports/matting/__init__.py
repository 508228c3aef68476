"""Alpha matting: from binary masks and their frames to soft edges with the objects' own colours."""
