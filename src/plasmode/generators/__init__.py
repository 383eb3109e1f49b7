"""Generators: data sets with a known effect."""
