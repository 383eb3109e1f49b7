# Snakemake loads this on every run, and it overrides --profile on keys that both set.
scheduler: greedy
# Otherwise every waiting job is weighed again whenever one ends.
scheduler-subsample: 100
show-failed-logs: true
# The planner decides what is out of date from the stored results, and holds its own lock, which
# a killed run releases. Snakemake's records of both would only stand in the way of resuming.
rerun-triggers: mtime
rerun-incomplete: true
drop-metadata: true
nolock: true
