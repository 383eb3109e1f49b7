"""The commands of `plasmode`, one module each."""
