"""Importers that turn a corpus into world, cohort, dev and eval data directories."""
