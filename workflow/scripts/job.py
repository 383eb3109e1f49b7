"""Run one job: job.py LIBRARY KIND RESULTS INSTRUCTIONS OUTPUT."""

import os
import sys

if __name__ == "__main__":
    # Snakemake supplies the parallelism, and one thread gives the same digits everywhere.
    for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{pool}_NUM_THREADS"] = "1"
    # A conda environment holds the dependencies; the library is the one that planned the run.
    sys.path.append(sys.argv[1])

    from plasmode.pipeline.job import main

    main(sys.argv[2:])
