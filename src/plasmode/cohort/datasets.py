"""The cohorts that a study can ask for by name."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import distribution
from pathlib import Path

import pandas as pd

from plasmode.cohort.read import read_table
from plasmode.cohort.rhc import analysis_table
from plasmode.errors import InputError, suggestion
from plasmode.study.data import Data


@dataclass(frozen=True)
class Download:
    file: str
    url: str
    sha256: str


@dataclass(frozen=True)
class Dataset:
    title: str
    credit: str
    download: Download | None = None
    derive: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    """Makes the cohort from the file as read."""


DATASETS = {
    "nhefs": Dataset(
        "NHEFS",
        "National Health and Nutrition Examination Survey I Epidemiologic Follow-up Study (CDC), "
        "as nhefs_complete in the causaldata package.",
    ),
    "refine2": Dataset(
        "the REFINE2 example cohort",
        "Example data of Meng and Huang's REFINE2 (arXiv 2105.13148), derived from the GUSTO "
        "birth cohort (Soh et al. 2014).",
        Download(
            "plas_data.csv",
            "https://raw.githubusercontent.com/mengeks/drml-plasmode/"
            "7a40b9a1ef937ebae5e79fda6c298b79a53c54e9/REFINE2/plas_data.csv",
            "b792c911fa757a9e73a680172b5c3a372fcd6fe97dbc16402f5cc3600e52180b",
        ),
    ),
    "rhc": Dataset(
        "the right heart catheterization cohort",
        "Connors et al. (1996), JAMA 276:889-897. Data obtained from http://hbiostat.org/data "
        "courtesy of the Vanderbilt University Department of Biostatistics.",
        Download(
            "rhc.csv",
            "https://hbiostat.org/data/repo/rhc.csv",
            "9ef4ab578be4b40ad5d97d3a7e08ffdc1f9f76aeeefee51b4996e4221556f8e8",
        ),
    ),
}
DATASETS["rhc-coded"] = replace(DATASETS["rhc"], derive=analysis_table)


def dataset(name: str) -> Dataset:
    if name not in DATASETS:
        raise InputError(f"There is no dataset '{name}'. {suggestion(name, DATASETS)}")
    return DATASETS[name]


def read_dataset(name: str, data: Data | None = None) -> pd.DataFrame:
    known = dataset(name)
    if known.download and known.derive:
        return known.derive(pd.read_csv(fetch(known.download)))
    if known.download:
        return read_table(fetch(known.download), data)
    # Importing causaldata would import statsmodels.
    path = distribution("causaldata").locate_file("causaldata/nhefs_complete/nhefs_complete.dta")
    return pd.read_stata(str(path)).astype(float)


def fetch(download: Download) -> Path:
    import pooch

    folder = Path(os.environ.get("PLASMODE_DATA") or pooch.os_cache("plasmode")).expanduser()
    path = folder.absolute() / download.file
    remedy = f"Fetch {download.url} (SHA-256 {download.sha256}) and save it as {path}."
    # pooch would replace a file that differs, and it may be the user's own.
    if path.is_file():
        if pooch.file_hash(str(path)) != download.sha256:
            raise InputError(f"{path} has the wrong checksum: move it away. {remedy}")
        return path
    try:
        pooch.retrieve(download.url, f"sha256:{download.sha256}", download.file, path.parent)
    except OSError as error:
        raise InputError(f"The download failed ({type(error).__name__}). {remedy}") from None
    except ValueError:
        raise InputError(f"The download has the wrong checksum. {remedy}") from None
    return path
