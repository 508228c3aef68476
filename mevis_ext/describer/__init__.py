"""From an object to a sentence: the model, its data, its training task and its evaluation."""
