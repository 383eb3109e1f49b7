"""`plasmode report`: the tables and report of whatever has finished, or of stored results."""

from pathlib import Path

from plasmode.pipeline.launch import closing_words
from plasmode.pipeline.stages import present, run_stage
from plasmode.study.load import load_study, parse_overrides


def report(study: Path, config: list[str]) -> None:
    if study.is_dir():
        folder = study
        for stage in "summary", "report":
            present(folder, stage)
    else:
        from plasmode.pipeline.plan import plan_study

        schedule = plan_study(load_study(study, parse_overrides(config))).schedule
        folder = Path(schedule.folder)
        for stage, instructions in schedule.stages.items():
            run_stage(folder, stage, Path(instructions), whole=False)
    print(closing_words(folder))
