"""The results of an experiment, as a table and as a page."""
