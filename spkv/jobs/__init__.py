"""Launching job arrays on this machine or on Slurm."""
