"""The record of what a study was: its settings, its data and the software that ran it."""

from collections import defaultdict
from typing import Any

from plasmode.cohort.load import credit, source_name
from plasmode.errors import InputError, suggestion
from plasmode.estimators.method import Method
from plasmode.files import FORMAT_VERSION
from plasmode.performance.fidelity import correlations
from plasmode.performance.published import read_published
from plasmode.pipeline.freeze import FrozenScenario
from plasmode.pipeline.keys import versions
from plasmode.pipeline.scenario import Cohorts, ResolvedScenario
from plasmode.results import DataRecord, EstimatorRecord, Provenance, ScenarioRecord
from plasmode.study.load import LoadedStudy


def describe_study(
    loaded: LoadedStudy,
    cohorts: Cohorts | None,
    resolved: dict[str, ResolvedScenario],
    frozen: dict[str, FrozenScenario],
    methods: dict[str, Method],
) -> Provenance:
    study = loaded.study
    data = _data(cohorts, resolved, next(iter(frozen.values())))
    estimands: dict[str, dict[str, None]] = defaultdict(dict)
    for name, row in loaded.replicates.items():
        for label in row:
            given = methods[label].estimands(frozen[name].population["binary"])
            estimands[label] |= dict.fromkeys(given)
    return Provenance(
        format_version=FORMAT_VERSION,
        name=study.name,
        # Packing changes no number, so it is no part of what the study was.
        study=study.model_dump(mode="json", exclude={"replicates_per_job"}),
        data=data,
        scenarios={
            name: _scenario(loaded, name, resolved[name], frozen[name], data) for name in frozen
        },
        estimators={
            label: EstimatorRecord(
                settings={"method": study.estimators[label].method}
                | method.model_dump(mode="json"),
                description=method.describe(),
                estimands=list(estimands[label]),
                control=method.control,
            )
            for label, method in methods.items()
            if label in estimands
        },
        published=_published(loaded),
        partial=loaded.partial,
        versions=versions(),
        stamps={},
    )


def _published(loaded: LoadedStudy) -> list[dict[str, Any]]:
    study = loaded.study
    rows = read_published(loaded.folder / study.report.published) if study.report.published else []
    for kind, known in ("scenario", study.scenarios), ("estimator", study.estimators):
        for name in {row[kind] for row in rows} - {"", *known}:
            raise InputError(
                f"report.published: unknown {kind} '{name}'. {suggestion(name, known)}"
            )
    return rows


def _data(
    cohorts: Cohorts | None, resolved: dict[str, ResolvedScenario], first: FrozenScenario
) -> DataRecord:
    frames = [scenario.cohort.frame for scenario in resolved.values() if scenario.cohort]
    treatment, outcome = first.inputs["columns"][:2]
    roles = cohorts.roles if cohorts and frames else first.inputs["roles"]
    if cohorts is None or not frames:
        return DataRecord(
            source="",
            checksum="",
            credit="",
            treatment=treatment,
            outcome=outcome,
            treated="1",
            event="1" if first.population["binary"] else None,
            instrument=roles.instrument,
            cluster=roles.cluster,
            surrogates=len(roles.surrogates),
            rows_read=0,
            rows_used=0,
            missing_policy=None,
            missing={},
            correlations={},
        )
    data = cohorts.data
    covariates = sorted(
        {name for frame in frames for name in frame}
        - {data.treatment, data.outcome, *roles.columns}
    )
    cohort = cohorts.using(covariates)
    return DataRecord(
        source=source_name(data),
        checksum=cohort.checksum(),
        credit=credit(data),
        treatment=data.treatment,
        outcome=data.outcome,
        treated=cohort.treated,
        event=cohort.event,
        instrument=roles.instrument,
        cluster=roles.cluster,
        surrogates=len(roles.surrogates),
        rows_read=cohort.rows_read,
        rows_used=len(cohort.frame),
        missing_policy=data.missing,
        missing=cohort.missing,
        correlations=correlations(cohort.frame[covariates]),
    )


def _scenario(
    loaded: LoadedStudy,
    name: str,
    resolved: ResolvedScenario,
    frozen: FrozenScenario,
    data: DataRecord,
) -> ScenarioRecord:
    population: dict[str, Any] = frozen.population
    simulate, notes = loaded.study.scenarios[name].simulate, list(population["notes"])
    if resolved.cohort and frozen.cohort_rows != data["rows_used"]:
        notes.append(f"Its own columns are complete in {frozen.cohort_rows:,} rows, which it uses.")
    if resolved.cohort and resolved.cohort.frame[data["outcome"]].nunique() in (3, 4):
        notes.append(
            "The outcome has under five values and is treated as continuous. "
            "If it is binary, list its codes for missing under data.na."
        )
    if loaded.study.blind and resolved.cohort and not {"effect", "null_effect"} & set(simulate):
        notes.append("Its truth, in the data files, is the effect fitted to the real data.")
    return ScenarioRecord(
        generator=simulate.get("generator", "plasmode"),
        method=population["method"],
        treatment_assignment=population["treatment_assignment"],
        rows=population["rows"],
        simulate=population["models"],
        estimate=frozen.inputs["models"],
        truth=population["truth"],
        coefficients=population["coefficients"],
        overlap=population["overlap"],
        notes=notes,
        replicates=loaded.replicates[name],
        fidelity=population["fidelity"],
    )
