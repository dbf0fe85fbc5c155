"""What happens to scores: normalisation, fusion, metrics and plots."""
