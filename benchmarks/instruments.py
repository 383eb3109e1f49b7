"""The five estimators of the instruments study on 200,000 rows, beside R's lm, glm and ivreg."""

from pathlib import Path
from tempfile import TemporaryDirectory

import common
import numpy as np
import pandas as pd

from plasmode.estimators.registry import build_method
from plasmode.estimators.run import run
from plasmode.estimators.workspace import Workspace
from plasmode.pipeline.samples import Sampler
from plasmode.pipeline.scenario import resolve_scenario
from plasmode.study.load import load_study


def main() -> None:
    study = load_study(common.ROOT / "config" / "instruments.yaml").study
    scenario = resolve_scenario(study.scenarios["stated-baseline-n200000"], None)
    sampler = Sampler(scenario.models, scenario.roles, False, study.seed, None)
    draw = scenario.generator.draw(pd.DataFrame(), study.seed, 1)
    methods = [build_method(e.method, e.model_extra) for e in study.estimators.values()]

    def five() -> list[float]:
        """From the table of data, so that building the designs counts, as it does in R."""
        sample, workspace = sampler.simulated(draw, 1), Workspace()
        answers = [run(method, sample, workspace).answers["ate"] for method in methods]
        return [number for answer in answers for number in (answer.estimate, answer.se)]

    with TemporaryDirectory() as scratch:
        file = Path(scratch, "draw.csv")
        sampler.simulated(draw, 1).frame.to_csv(file, index=False)
        output = common.rscript(Path(__file__).with_suffix(".R"), file)
    peer, *expected = map(float, output.split())
    gap = np.abs(np.divide(five(), expected) - 1).max()
    ours = min(common.cpu_seconds(five) for _ in range(3))
    row = {"peer": peer, "plasmode": ours, "ratio": peer / ours, "target": 3, "largest gap": gap}
    common.show("Five estimators on 200,000 rows: CPU seconds, best of 3", pd.DataFrame([row]))


if __name__ == "__main__":
    main()
