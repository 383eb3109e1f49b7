"""Our estimates beside those of REFINE2's own R code, on the same fixed draws of scenario A.cor."""

import argparse

import common
import pandas as pd

import plasmode
from plasmode.cohort.datasets import read_dataset


def main(draws_file: str, estimates_file: str) -> None:
    cohort, (_, formulas) = read_dataset("refine2"), common.paper_simulation()
    draws, rows = pd.read_csv(draws_file).groupby("draw"), []
    for theirs in pd.read_csv(estimates_file).query("draw in @draws.groups").itertuples():
        draw = draws.get_group(theirs.draw)
        data = cohort.iloc[draw["row"]].assign(A=draw["A"].to_numpy(), Y=draw["Y"].to_numpy())
        settings = common.paper_settings(theirs.estimator)
        one, two = (
            plasmode.estimate(data, *formulas, seed=2 * theirs.draw + k, **settings) for k in (1, 2)
        )
        gaps = [ours.estimate - theirs.estimate for ours in (one, two)]
        rows.append(
            {
                "estimator": theirs.estimator,
                "mean gap": sum(gaps) / 2,
                "|ours - theirs|": sum(map(abs, gaps)) / 2,
                "|seed 1 - seed 2|": abs(one.estimate - two.estimate),
                "our SE": (one.se + two.se) / 2,
                "their SE": theirs.se,
            }
        )
    by_estimator = pd.DataFrame(rows).groupby("estimator")
    table = by_estimator.mean()
    table["SE ratio"] = table["our SE"] / table["their SE"]
    common.show(f"Means over {len(draws)} draws", table.reset_index())
    common.show("Their standard errors", by_estimator.sem().reset_index())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("draws", help="CSV of draw, row (from 0), A, Y")
    parser.add_argument("estimates", help="CSV of draw, estimator, estimate, se")
    main(*vars(parser.parse_args()).values())
