"""Audio, lists, archives and outside formats."""
