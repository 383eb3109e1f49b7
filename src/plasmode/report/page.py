"""report.html: one file that needs no other."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from plasmode.performance.verdict import judge
from plasmode.performance.wording import preamble
from plasmode.report import details, methods, tables
from plasmode.report.diagnostics import diagnostics
from plasmode.report.figures import MOST_OF_A_KIND, Picture
from plasmode.report.observed import observed
from plasmode.report.text import shorten
from plasmode.report.view import View


def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("plasmode.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    templates.filters["shorten"] = shorten
    return templates


def render(view: View, pictures: list[Picture]) -> str:
    comparisons = judge(view.results)["comparisons"]
    return (
        environment()
        .get_template("report.html")
        .render(
            provenance=view.provenance,
            blind=view.blind,
            citation=view.report.citation,
            notices=preamble(view.provenance["partial"], comparisons),
            cautions=methods.assignment_notices(view),
            verdicts=[(comparison, details.standings(comparison)) for comparison in comparisons],
            named=tables.named_tables(view),
            standard=tables.standard_tables(view),
            pictures=pictures,
            possible_figures=len({(scenario, estimand) for scenario, _, estimand in view.cells}),
            most_scenarios=methods.MOST_SCENARIOS,
            most_figures=MOST_OF_A_KIND,
            failures=details.failures(view),
            flags=details.flags(view),
            fidelity=details.fidelity(view),
            missing=details.missing(view),
            diagnostics=diagnostics(view),
            truths={name: methods.truths(view, name) for name in view.provenance["scenarios"]},
            methods=methods.methods(view, comparisons),
            observed=observed(view),
        )
    )
