"""Estimates in, performance measures and a verdict out."""
