"""Prediction: arrays in, predictions out."""
