executor: slurm
jobs: 100
# One CPU for each submission, so that the jobs bundled in it run one after another.
cores: 1
local-cores: 2
# Each retry doubles memory and time, and carries on from the last saved replicate.
retries: 3
keep-going: true
latency-wait: 60
# sacct, the default, misses cancelled jobs and needs an accounting database.
slurm-status-command: squeue
# Jobs forecast to take under 10 seconds, or under 2 minutes, go in one submission by this many.
group-components:
  seconds: 100
  minutes: 15
default-resources:
  mem_mb: 2000
  runtime: 60
  # slurm_account: your-account
  # slurm_partition: your-partition
