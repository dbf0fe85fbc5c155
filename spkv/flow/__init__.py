"""The loops that stream archives through the numerical packages: batches, job shares and threads."""
