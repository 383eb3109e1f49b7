import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

import plasmode
from plasmode.errors import InputError
from plasmode.pipeline.launch import closing_words, launch, lock
from plasmode.pipeline.schedule import span_named


def explained(function, *arguments):
    try:
        return function(*arguments)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


WORKFLOW = Path(workflow.current_basedir).parent
schedule, frozen = explained(
    launch,
    config,
    workflow.overwrite_configfiles or [WORKFLOW.parent / "config" / "config.yaml"],
    workflow.config_settings.config,
)
# Each cluster job reads the config file again when it starts. Give it one that cannot be edited.
workflow.config_settings.configfiles = [frozen]
# Under its default rate limit, Snakemake leaves a once-a-second timer behind for every job that
# ends, and soon spends a whole core on them. A limit that the user has lowered stays.
limit = workflow.scheduling_settings and workflow.scheduling_settings.max_jobs_per_timespan
if limit and limit.max_jobs / limit.timespan >= 100:
    workflow.scheduling_settings.max_jobs_per_timespan = None

RESULTS = schedule.folder
LOGIN_NODE_CELLS = 200_000
CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
JOB = [
    "python" if CONDA else sys.executable,
    str(WORKFLOW / "scripts" / "job.py"),
    str(Path(plasmode.__file__).parents[1]),
]


wildcard_constraints:
    draws="[0-9a-f]+",
    first="[0-9]+",
    pack="[^/]+/[^/]+",
    span="[0-9]+-[0-9]+",


def pack_and_span(wildcards):
    return schedule.packs[wildcards.pack], span_named(wildcards.get("span", "observed"))


def draw_files(wildcards):
    pack, span = pack_and_span(wildcards)
    # A finished job needs no draws. With ancient() instead, Snakemake can skip due jobs in silence.
    finished = Path(schedule.receipt(wildcards.pack, span)).exists()
    return [] if finished else pack.draw_files(span)


def bundle(wildcards):
    pack, span = pack_and_span(wildcards)
    return pack.group(span)


def fitting_memory(wildcards, attempt):
    return schedule.packs[wildcards.pack].memory_mb * 2 ** (attempt - 1)


def fitting_minutes(wildcards, attempt):
    pack, span = pack_and_span(wildcards)
    return pack.minutes(span) * 2 ** (attempt - 1)


def gathering_memory(wildcards, attempt):
    return (1000 + schedule.cells // 1000) * 2 ** (attempt - 1)


def gathering_minutes(wildcards, attempt):
    return (10 + schedule.cells // 500_000) * 2 ** (attempt - 1)
