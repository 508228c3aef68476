"""From the colours that a file stores to those of an ordinary screen."""
