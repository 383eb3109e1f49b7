"""Matching on the propensity score."""
