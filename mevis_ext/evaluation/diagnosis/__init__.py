"""What is wrong with a prediction or a data set."""

from mevis_ext.forwarding import renamed

__getattr__ = renamed(__name__)
