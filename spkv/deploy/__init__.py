"""A trained system at work: bundling, calibration, verification and enrolled speakers."""
