"""The data that forests.R reads. Run it to write them into the folder named."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


def trial(name):
    """`plain` has a continuous outcome. `clustered` has a binary one, in 40 clusters of 20."""
    rng, n = np.random.default_rng(0), 800
    cluster, x = np.arange(n) // 20, rng.normal(size=(n, 4))
    x[:, 3] = x[:, 3] > 0
    z, hidden = rng.normal(size=(2, n))[:, cluster]
    a = 1.0 * (rng.random(n) < expit(0.6 * x[:, 0] + 0.4 * z - 0.3))
    centre = x[:, 0] + 0.5 * z + a * (0.5 + x[:, 1] + x[:, 3]) - 0.5
    data = pd.DataFrame(x).add_prefix("x").assign(z=z, A=a)
    if name == "plain":
        return data.assign(Y=centre + rng.normal(size=n))
    return data.assign(Y=1.0 * (rng.random(n) < expit(centre + hidden * a)), cluster=cluster)


if __name__ == "__main__":
    for name in "plain", "clustered":
        trial(name).to_csv(Path(sys.argv[1], f"{name}.csv"), index=False)
