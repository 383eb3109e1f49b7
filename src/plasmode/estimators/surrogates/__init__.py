"""Methods for the share of an effect that markers explain."""
