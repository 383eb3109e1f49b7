"""The `plasmode` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from plasmode.errors import InputError


def main(arguments: Sequence[str] | None = None) -> None:
    options = vars(_parser().parse_args(arguments))
    command = options.pop("command")
    module = "app.launch" if command == "app" else f"commands.{command}"
    try:
        getattr(import_module(f"plasmode.{module}"), command)(**options)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    from importlib.metadata import version

    parser = argparse.ArgumentParser(
        prog="plasmode", description="Choose an effect estimator by simulation on your own cohort."
    )
    parser.add_argument("--version", action="version", version=version("plasmode"))
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="write a study file for a cohort")
    init.add_argument("cohort", help="a data file, or the name of a data set such as nhefs")
    init.add_argument("--treatment", required=True, metavar="COLUMN")
    init.add_argument("--outcome", required=True, metavar="COLUMN")
    init.add_argument("--treated", metavar="LEVEL", help="the value that means treated")
    init.add_argument("--event", metavar="LEVEL", help="a binary outcome's value for the event")
    init.add_argument(
        "--covariates", nargs="+", metavar="COLUMN", help="the confounders (default: all usable)"
    )
    init.add_argument("--instrument", metavar="COLUMN", help="for two-stage least squares")
    init.add_argument("--cluster", metavar="COLUMN", help="each row's hospital or other group")
    init.add_argument(
        "--surrogates", nargs="+", metavar="GLOB", help="markers measured after treatment"
    )
    init.add_argument("--missing", choices=["complete_cases", "impute"], help="default: impute")
    init.add_argument("--sheet", help="the worksheet of an Excel file")
    init.add_argument("--encoding", help="of a text file (default: UTF-8)")
    init.add_argument("--decimal", choices=[".", ","], help="the decimal mark, if it is unclear")
    init.add_argument("-o", "--output", type=Path, default=Path("study.yaml"), metavar="FILE")

    check = commands.add_parser("check", help="validate a study, and forecast its cost and error")
    check.add_argument("study", type=Path)
    check.add_argument("--no-pilot", dest="pilot", action="store_false", help="skip the forecast")

    run = commands.add_parser("run", help="run a study")
    run.add_argument("study", type=Path)
    run.add_argument("arguments", nargs=argparse.REMAINDER, help="Snakemake's own arguments")

    report = commands.add_parser("report", help="report on whatever has finished")
    report.add_argument("study", type=Path, help="a study file, or a folder of results")

    app = commands.add_parser("app", help="set up and run a study in the browser")
    app.add_argument("--port", type=int, default=0, metavar="N", help="default: any free one")
    app.add_argument(
        "--no-browser", dest="browser", action="store_false", help="only print the address"
    )

    for command in check, report:
        command.add_argument(
            "--config",
            nargs="+",
            action="extend",
            default=[],
            metavar="KEY=VALUE",
            help="override a study's key",
        )
    return parser
