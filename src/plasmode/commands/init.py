"""`plasmode init`: a commented study file that runs as it is."""

import os
import re
import shlex
import textwrap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from plasmode.cohort.datasets import DATASETS
from plasmode.cohort.load import Cohort, read_source
from plasmode.cohort.screen import screen
from plasmode.cohort.syntax import quote_name
from plasmode.errors import InputError, NoOverlap
from plasmode.files import write_text
from plasmode.pipeline.plan import plan_study
from plasmode.pipeline.scenario import Cohorts
from plasmode.study.data import Data
from plasmode.study.load import load_study

_ROWS_PER_COVARIATE = 2
_FLAGS = re.compile(
    r"\bdata\.(treated|event|treatment|outcome|instrument|cluster|surrogates"
    r"|sheet|encoding|decimal)\b"
)


def init(cohort: str, output: Path, covariates: list[str] | None, **given: Any) -> None:
    if output.exists():
        raise InputError(f"{output} already exists. Name another file with --output.")
    try:
        text, prepared, left_out = _draft(cohort, output, covariates, given)
    except InputError as error:
        raise InputError(_FLAGS.sub(r"--\1", str(error))) from None
    write_text(output, text)
    rows, columns = prepared.frame.drop(columns=prepared.roles.columns).shape
    print(f"Wrote {output}: {rows:,} of {prepared.rows_read:,} rows, {columns - 2:,} covariates.")
    if prepared.missing:
        counts = ", ".join(f"{name} {count:,}" for name, count in prepared.missing.items())
        print(textwrap.fill(f"Missing values: {counts}. Check the policy in data.missing.", 96))
    if left_out:
        print(textwrap.fill(f"Left out, as the file explains: {', '.join(left_out)}.", 96))
    if covariates is None:
        print("Only you can tell which columns were measured after treatment: take those out too.")
    print(f"Next: plasmode check {shlex.quote(str(output))}")


def _draft(
    cohort: str, output: Path, covariates: list[str] | None, given: dict[str, Any]
) -> tuple[str, Cohort, dict[str, str]]:
    named = cohort in DATASETS and not Path(cohort).exists()
    source = {"dataset": cohort} if named else {"path": str(Path(cohort).absolute())}
    keys = {key: value for key, value in given.items() if value is not None}
    data = Data.parse(source | {"missing": "impute"} | keys)
    table = read_source(data)
    cohorts = Cohorts(table, data, seed=1)
    cohorts.using([])
    chosen, left_out = (covariates, {}) if covariates else screen(table, data)
    keys.pop("missing", None)
    stem = Path(cohort).stem if output.name == "study.yaml" else output.stem
    context: dict[str, Any] = {
        "name": study_name(stem),
        "keys": keys,
        "policy": data.missing,
        "left_out": left_out,
        "penalised": False,
    }
    while True:
        prepared = cohorts.using(chosen)
        context |= {"missing": prepared.missing, "binary": prepared.binary}
        context["treatment_model"], context["outcome_model"] = main_effects(prepared, chosen)
        try:
            _try_out(_render(context, source))
            break
        except NoOverlap as error:
            if error.culprit is None:
                context["penalised"] = True
            elif covariates:
                raise
            else:
                left_out[error.culprit] = "with other columns, determines the treatment"
                chosen, context["penalised"] = [n for n in chosen if n != error.culprit], False
    if not named:
        source = {"path": os.path.relpath(Path(cohort).resolve(), output.resolve().parent)}
    return _render(context, source), prepared, left_out


def study_name(stem: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", stem).strip(".+-")[:80] or "study"


def main_effects(cohort: Cohort, covariates: list[str]) -> tuple[str, str]:
    """A treatment model and an outcome model."""
    if not covariates or len(covariates) * _ROWS_PER_COVARIATE > len(cohort.frame):
        raise InputError(
            f"{len(covariates):,} columns could be covariates, for {len(cohort.frame):,} rows. "
            "Name the confounders with --covariates."
        )
    terms = " + ".join(map(quote_name, covariates))
    treatment, outcome = quote_name(cohort.treatment), quote_name(cohort.outcome)
    return f"{treatment} ~ {terms}", f"{outcome} ~ {treatment} + {terms}"


def _try_out(text: str) -> None:
    with TemporaryDirectory(prefix="plasmode-") as scratch:
        draft = Path(scratch, "study.yaml")
        draft.write_text(text, encoding="utf-8")
        plan_study(load_study(draft), Path(scratch))


def _render(context: dict[str, Any], source: dict[str, str]) -> str:
    templates = Environment(
        loader=PackageLoader("plasmode.commands", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"yaml": _as_yaml, "comment": _as_comment}
    return templates.get_template("study.yaml.jinja").render(context, source=source)


def _as_yaml(value: Any, indent: int) -> str:
    text = yaml.safe_dump(value, allow_unicode=True, sort_keys=False, width=85 - indent)
    return textwrap.indent(text.removesuffix("\n...\n"), " " * indent).rstrip("\n")


def _as_comment(text: str, indent: int) -> str:
    start = " " * indent + "# "
    printable = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.fill(printable, 100, initial_indent=start, subsequent_indent=f"{start}  ")
