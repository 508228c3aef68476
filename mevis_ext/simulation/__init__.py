"""Simulated trajectories and sentences, from which the motion model learns."""
