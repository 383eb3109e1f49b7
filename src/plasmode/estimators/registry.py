"""The built-in methods. A new one is a module with a `Method`, and a line here."""

from collections.abc import Mapping
from typing import Any

from plasmode import plugins
from plasmode.estimators.function import Function
from plasmode.estimators.method import Method

METHODS = {
    "crude": "plasmode.estimators.crude:Crude",
    "oracle": "plasmode.estimators.oracle:Oracle",
    "ipw": "plasmode.estimators.ipw:IPW",
    "gcomp": "plasmode.estimators.gcomp:GComputation",
    "aipw": "plasmode.estimators.aipw:AIPW",
    "tmle": "plasmode.estimators.tmle:TMLE",
    "ols": "plasmode.estimators.linear.ols:OLS",
    "iptw": "plasmode.estimators.linear.iptw:IPTW",
    "stratified": "plasmode.estimators.linear.stratified:Stratified",
    "2sls": "plasmode.estimators.linear.two_stage:TwoStage",
    "mixed_iptw": "plasmode.estimators.mixed_iptw:MixedIPTW",
    "causal_forest": "plasmode.estimators.causal_forest:CausalForest",
    "matching": "plasmode.estimators.matching.caliper:Matching",
    "dr_surrogate": "plasmode.estimators.surrogates.doubly_robust:DRSurrogate",
    "freedman": "plasmode.estimators.surrogates.freedman:Freedman",
    "hima": "plasmode.estimators.surrogates.hima:HIMA",
}


def build_method(name: str, settings: Mapping[str, Any]) -> Method:
    """`name` is registered, or the import path of a `Method` or of a function."""
    path = plugins.import_path(name, METHODS, "method")
    found = plugins.load(path)
    if isinstance(found, type) and issubclass(found, Method):
        return found.parse(dict(settings))
    options = dict(settings)
    estimand = options.pop("estimand", "ate")
    return Function.parse({"function": path, "estimand": estimand, "options": options})
