"""Transforms and back ends that work on any vectors."""
