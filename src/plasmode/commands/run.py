"""`plasmode run`: Snakemake on the installed workflow, from any folder."""

import os
import sys
from pathlib import Path

from plasmode.study.load import read_study

_CORES = ("-c", "-j", "--cores", "--jobs", "--profile", "--executor", "-e")


def run(study: Path, arguments: list[str]) -> None:
    # Snakemake reads the file before the workflow can explain what is wrong with it.
    read_study(study)
    root = workflow_root()
    arguments = _with_one_config(_with_bundled_profile(arguments, root / "profiles"))
    if not any(argument.startswith(_CORES) for argument in arguments):
        arguments += ["--cores", "all"]
    # The user's arguments come first, so that a target is not taken for a second study file.
    ours = ["--snakefile", str(root / "Snakefile"), "--configfile", str(study.absolute())]
    if "--workflow-profile" not in arguments:
        ours += ["--workflow-profile", str(root / "profiles" / "default")]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments, *ours])


def workflow_root() -> Path:
    """Inside the package when it came from a wheel; otherwise the checkout that holds it."""
    package = Path(__file__).parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def _with_one_config(arguments: list[str]) -> list[str]:
    """Snakemake heeds only the last --config, and takes a target after it for an override."""
    others, overrides, in_config = [], [], False
    for argument in arguments:
        if argument in ("--config", "-C"):
            in_config = True
        elif in_config and "=" in argument and not argument.startswith("-"):
            overrides.append(argument)
        else:
            in_config = False
            others.append(argument)
    return [*others, "--config", *overrides] if overrides else others


def _with_bundled_profile(arguments: list[str], profiles: Path) -> list[str]:
    """`--profile slurm` means ours, unless this folder has its own."""
    given = [
        part
        for argument in arguments
        for part in (argument.split("=", 1) if argument.startswith("--profile=") else [argument])
    ]
    return [
        str(profiles / name)
        if flag == "--profile" and name == "slurm" and not Path(name).is_dir()
        else name
        for flag, name in zip(["", *given], given, strict=False)
    ]
