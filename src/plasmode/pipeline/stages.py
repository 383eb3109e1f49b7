"""The steps that turn stored cells into output. Each leaves a receipt with its files' checksums."""

from pathlib import Path
from typing import Any

from plasmode.files import ensure_json, read_json, write_json, write_text
from plasmode.pipeline.collect import collect_estimates, collect_observed
from plasmode.pipeline.keys import code_key, digest, digest_bytes, folder_key, versions
from plasmode.results import Provenance, open_results

_OUTPUTS = {
    "collect": ["estimates.*", "diagnostics.*", "provenance.json"],
    "observed": ["observed.*", "observed_diagnostics.*"],
    "summary": ["summary.*", "verdict.json", "published.csv", "tables/*"],
    "report": ["report.html", "figures/*"],
}


def write_instructions(
    folder: Path, provenance: Provenance, series: list[tuple[str, str, str, int]]
) -> dict[str, str]:
    """Each stage's instructions, at a path that changes when they or its code do.

    A series is its scenario, estimator, key and count of replicates.
    """
    code = code_key(["plasmode.pipeline.collect"])
    drawn, real = [s for s in series if s[-1]], [s for s in series if not s[-1]]
    # Either table can be made alone, so each says which version of the study it belongs to.
    stamps = dict.fromkeys(("estimates", "diagnostics"), digest(drawn))
    stamps |= dict.fromkeys(("observed", "observed_diagnostics"), digest(real))
    collect = {"series": drawn, "provenance": provenance | {"stamps": stamps}, "code": code}
    observed = {"series": real, "stamp": stamps["observed"], "code": code}
    shown = {"after": digest(collect, observed), "code": folder_key("performance", "report")}
    contents: list[Any] = [collect, observed, shown, shown]
    paths = {}
    for stage, instructions in zip(_OUTPUTS, contents, strict=True):
        path = folder / "work" / "stages" / f"{stage}-{digest(instructions)}.json"
        ensure_json(path, instructions)
        paths[stage] = str(path)
    return paths


def run_stage(folder: Path, stage: str, instructions: Path, whole: bool = True) -> None:
    """With `whole` off, whatever has finished is used, and the next full run replaces it."""
    if stage == "collect":
        collect_estimates(folder, read_json(instructions), versions(), whole)
    elif stage == "observed":
        collect_observed(folder, read_json(instructions), whole)
    else:
        present(folder, stage)
    receipt = instructions.with_suffix(".done")
    if whole:
        files = sorted(file for pattern in _OUTPUTS[stage] for file in folder.glob(pattern))
        sums = {
            str(f.relative_to(folder)): digest_bytes(f.read_bytes()) for f in files if f.is_file()
        }
        write_json(receipt, {"files": sums})
    else:
        receipt.unlink(missing_ok=True)


def present(folder: Path, stage: str) -> None:
    from plasmode.report import build

    results = open_results(folder)
    if stage == "summary":
        build.write_summary(results, folder)
        write_text(folder / "summary.txt", build.console_summary(results).rstrip() + "\n")
    else:
        build.write_report(results, folder)


def is_current(folder: Path, receipt: Path) -> bool:
    try:
        sums = read_json(receipt)["files"]
        return all(digest_bytes((folder / name).read_bytes()) == sums[name] for name in sums)
    except (FileNotFoundError, ValueError):
        return False
