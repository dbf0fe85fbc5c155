"""Diagonal Gaussian mixtures: statistics, EM, MAP and likelihood ratios."""
