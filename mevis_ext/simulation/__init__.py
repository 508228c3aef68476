"""Simulated trajectories and sentences, from which the motion model, reader and ranker learn."""
