"""Choose a causal effect estimator by simulation on your own cohort."""
