"""Methods that take the effect from a linear model."""
