"""The command line of a workflow job. Each kind imports only what it needs."""

import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from plasmode.errors import InputError


def main(arguments: Sequence[str]) -> None:
    kind, folder, instructions, output = arguments[0], *map(Path, arguments[1:])
    try:
        if kind == "draw":
            from plasmode.pipeline.draws import write_block

            write_block(instructions, output)
        elif kind == "estimate":
            from plasmode.pipeline.estimate import compute_cells
            from plasmode.pipeline.schedule import span_named

            # SLURM's warning before a kill: leave by the path that saves.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            compute_cells(folder, instructions, span_named(output.stem))
            output.touch()
        else:
            from plasmode.pipeline.stages import run_stage

            run_stage(folder, kind, instructions)
    except InputError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. Finished work is kept.")
    except OSError as error:
        sys.exit(f"{error}. Finished work is kept: mend this, then start the run again.")
