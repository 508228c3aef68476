"""Training, evaluating and predicting."""
