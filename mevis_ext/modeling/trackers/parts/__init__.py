"""Parts, such as faces and number plates, followed in close-ups of their owners."""
