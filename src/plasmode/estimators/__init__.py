"""Estimators: a sample in, an estimate out."""
