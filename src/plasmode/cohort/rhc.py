"""The right heart catheterization cohort as Karim (2024) analyses it: 50 covariates, 60 columns."""

import pandas as pd

_CONTINUOUS = [
    *("age", "edu", "das2d3pc", "surv2md1", "aps1", "scoma1", "wtkilo1", "temp1", "meanbp1"),
    *("resp1", "hrt1", "pafi1", "paco21", "ph1", "wblc1", "hema1", "sod1", "pot1", "crea1"),
    *("bili1", "alb1"),
]
_YES_OR_NO = [
    *("dnr1", "resp", "card", "neuro", "gastr", "renal", "meta", "hema", "seps", "trauma", "ortho"),
]
_HISTORY = [
    *("cardiohx", "chfhx", "dementhx", "psychhx", "chrpulhx", "renalhx", "liverhx", "gibledhx"),
    *("malighx", "immunhx", "transhx", "amihx"),
]
# Each indicator's suffix, and the levels that it marks. A level left out is the reference.
_CATEGORIES = {
    "sex": {"female": ["Female"]},
    "race": {"black": ["black"], "other": ["other"]},
    "income": {"under_11k": ["Under $11k"], "25k_50k": ["$25-$50k"], "over_50k": ["> $50k"]},
    "ninsclas": {
        "medicare": ["Medicare"],
        "medicare_medicaid": ["Medicare & Medicaid"],
        "none": ["No insurance"],
        "private": ["Private"],
        "private_medicare": ["Private & Medicare"],
    },
    "ca": {"local": ["Yes"], "metastatic": ["Metastatic"]},
    "cat1": {
        "chf": ["CHF"],
        "mosf": ["MOSF w/Malignancy", "MOSF w/Sepsis"],
        "other": ["Cirrhosis", "Colon Cancer", "Coma", "COPD", "Lung Cancer"],
    },
}


def analysis_table(file: pd.DataFrame) -> pd.DataFrame:
    """Catheterization, death within 30 days, standardised measurements and 0/1 indicators."""
    roles = pd.DataFrame({"rhc": file["swang1"] == "RHC", "dth30": file["dth30"] == "Yes"})
    measured = file[_CONTINUOUS]
    indicators = {
        f"{name}_{suffix}": file[name].isin(levels)
        for name, marked in _CATEGORIES.items()
        for suffix, levels in marked.items()
    }
    standardised = (measured - measured.mean()) / measured.std()
    parts = roles, standardised, file[_YES_OR_NO] == "Yes", file[_HISTORY], pd.DataFrame(indicators)
    return pd.concat(parts, axis=1).astype(float)
