"""The searches behind the `mars` learner."""
