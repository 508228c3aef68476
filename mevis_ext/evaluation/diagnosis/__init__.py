"""What is wrong with a prediction or a data set."""
