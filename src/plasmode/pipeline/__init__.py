"""A study as jobs: planning them, running them, and keeping what they compute."""
