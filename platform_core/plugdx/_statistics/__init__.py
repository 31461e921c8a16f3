"""Scores, calibration, thresholds and guarantees: arrays in, arrays out."""
