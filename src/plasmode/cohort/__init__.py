"""The real data, and the formulas that turn it into design matrices."""
