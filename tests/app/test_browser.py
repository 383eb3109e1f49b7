"""A whole visit in Chromium. PLASMODE_SCREENSHOTS names a folder for a picture of each step."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import yaml
from app.driver import CHROMIUM_FLAGS, COMMAND, Launched, Tab, wait_until
from cohorts import base
from playwright.sync_api import sync_playwright

FILE = "<img src=x onerror=alert(1)> {a} $(b) 'c'.csv"
TREATMENT = "<img src=x onerror=alert(2)>"
TREATED = "<b>Drug</b> & co"
OUTCOME = "=1+1: #died"
COVARIATE = "</textarea><script>alert(3)</script>{{ 7*7 }}"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        reason = "no `chromium` on the path"
        (pytest.fail if os.environ.get("PLASMODE_REQUIRE_BROWSER") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


class Visit:
    """Her app and her tab, either of which she may close and open again."""

    def __init__(self, browser, folder):
        self.browser, self.folder, self.tabs = browser, folder, []
        self.open()

    def open(self):
        self.app = Launched(self.folder)
        self.tab = Tab(self.browser, self.app)
        self.tabs.append((self.app, self.tab))

    def picture(self, name):
        """Also checks that no name has become markup."""
        assert not self.tab.page.locator("body script, img[src=x], b:text-is('Drug')").count()
        if folder := os.environ.get("PLASMODE_SCREENSHOTS"):
            self.tab.page.evaluate("scrollTo(0, 0)")
            self.tab.page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)

    def segments(self):
        return list(self.app.home.glob("*/results/*/work/cells/*/*.jsonl"))

    def cells_computed(self):
        headers = (json.loads(path.read_text().partition("\n")[0]) for path in self.segments())
        return sum(replicate > 0 for header in headers for replicate in header["replicates"])


@pytest.fixture
def visit(browser, tmp_path):
    visit = Visit(browser, tmp_path)
    yield visit
    visit.app.close()


def hospital_export():
    """Semicolons, decimal commas, words for levels, a code for missing, and Excel's encoding."""
    frame = base(300, binary=True).round(3)
    frame.loc[:11, "W2"] = -999
    frame["A"] = frame["A"].map({1: TREATED, 0: "Placébo"})
    frame["Y"] = frame["Y"].map({1: "dead", 0: "alive"})
    frame["id"] = range(300)
    frame.columns = [TREATMENT, OUTCOME, COVARIATE, "âge", "id"]
    return frame.to_csv(sep=";", decimal=",", index=False).encode("cp1252")


def test_from_a_file_to_a_verdict(visit, tmp_path):
    refuse_bad_files(visit)
    try_the_example(visit)
    describe_the_cohort(visit)
    write_the_models(visit)
    draft = choose_and_forecast(visit)
    leave_and_come_back(visit)
    cancel_and_resume(visit)
    take_it_elsewhere(visit, draft, tmp_path / "elsewhere")

    for app, tab in visit.tabs:
        assert not tab.faults
        ours = (app.address, app.address.replace("http", "ws", 1), "data:")
        assert len(tab.addresses) > 5
        assert [address for address in tab.addresses if not address.startswith(ours)] == []
    kept = [visit.app.home, *visit.app.home.rglob("*")]
    assert [path for path in kept if path.stat().st_mode & 0o077] == []
    assert "Traceback" not in visit.app.output()


def refuse_bad_files(visit):
    tab = visit.tab
    visit.picture("0-start")
    tab.upload("numpy.py", b"raise SystemExit")
    tab.sees("#opening_problem", "'numpy.py' is not a data file")
    tab.upload("ragged.csv", b"A,Y,W\n1,2,3\n0,1\n1,2,3\n")
    tab.sees("#file_summary", "line 3 has 2 cells, but the header has 3")
    assert str(visit.folder) not in tab.page.inner_text("body")
    visit.picture("1-bad-file")


def try_the_example(visit):
    visit.tab.click("Use the example")
    visit.tab.sees("#roles_summary", "403 of 1,566 people are treated")
    assert not list(visit.app.home.rglob("ragged.csv"))


def describe_the_cohort(visit):
    tab, page = visit.tab, visit.tab.page
    tab.upload(FILE, hospital_export())
    tab.sees("#file_summary", "set “Encoding”")
    page.select_option("#encoding", "cp1252")
    tab.sees("#file_summary", "300 rows, 5 columns")
    assert page.inner_text("header .cohort") == FILE
    page.fill("#na", "-999")
    page.select_option("#treatment", TREATMENT)
    page.select_option("#outcome", OUTCOME)
    tab.sees("#roles_summary", "Set “Treated means”")
    page.select_option("#treated", TREATED)
    page.select_option("#event", "dead")
    tab.sees("#roles_summary", f"are treated ({TREATMENT} is {TREATED})")
    tab.sees("#roles_summary", f"have the event ({OUTCOME} is dead)")
    visit.picture("1-cohort")
    tab.click("Next: models")


def write_the_models(visit):
    tab, page = visit.tab, visit.tab.page
    tab.sees("#simulate_outcome_check", "3 terms")
    assert page.input_value("#simulate_treatment") == f"`{TREATMENT}` ~ `{COVARIATE}` + âge"
    tab.sees("#suggestion", "id: an identifier")
    page.fill("#estimate_treatment", f"`{TREATMENT}` ~ ")
    page.locator("#estimate_treatment").press_sequentially("age")
    tab.sees("#estimate_treatment_check", "There is no column 'age'. Did you mean 'âge'?")
    page.click("text=Your columns")
    visit.picture("2-models")
    page.fill("#estimate_treatment", f"`{TREATMENT}` ~ ")
    tab.click(COVARIATE)
    tab.sees("#estimate_treatment_check", "1 term")
    tab.sees("#missing_counts", "âge 12")
    page.check("#missing [value=impute]")
    page.uncheck("#flexible")
    tab.click("Next: estimators")


def choose_and_forecast(visit):
    tab, page = visit.tab, visit.tab.page
    tab.tick_only("ipw", "dc-aipw")
    page.select_option("#estimand", "log_rr")
    for name, value in {"effect": "0.5", "replicates": "1", "repeats": "1", "seed": "7"}.items():
        page.fill(f"#{name}", value)
    visit.picture("3-estimators")
    tab.click("Next: forecast")
    tab.sees("#overlap", "Replicates must be a whole number")
    assert page.get_by_role("button", name="Run the study").is_disabled()
    tab.step("estimators")
    page.fill("#replicates", "40")
    tab.step("forecast")
    page.fill("#cores", "1")
    tab.sees("#cost", "on 1 core")
    tab.sees("#overlap", "log risk ratio, in truth")
    assert page.locator("#overlap img").evaluate("image => image.naturalWidth") > 0
    visit.picture("4-forecast")
    return tab.download("Study file, for a cluster", visit.folder).read_text()


def leave_and_come_back(visit):
    visit.tab.click("Run the study")
    wait_until(visit.cells_computed)
    # Frozen, so that the run is still part-way however long the next steps take.
    (record,) = visit.app.home.glob("*/run.json")
    os.killpg(json.loads(record.read_text())["group"], signal.SIGSTOP)
    visit.tab.sees("#results", "Partial results")
    visit.app.stop()
    visit.tab.page.locator("#offline").wait_for()
    visit.tab.page.close()

    visit.open()
    visit.tab.status("running")
    visit.tab.sees("#progress", f"{visit.cells_computed()} of 160 estimates")
    visit.tab.sees("#results", "Partial results")
    assert visit.tab.page.input_value("#estimate_treatment").endswith(f"`{COVARIATE}`")
    visit.picture("5-running")
    so_far = visit.tab.download("Estimates", visit.folder)
    assert so_far.name == "partial-estimates.csv"
    assert len(pd.read_csv(so_far)) == visit.cells_computed() < 160
    assert not list(visit.app.home.glob("*/results/*/estimates.*"))


def cancel_and_resume(visit):
    tab = visit.tab
    assert visit.app.workers()
    tab.click("Cancel")
    tab.status("cancelled")
    assert not visit.app.workers()
    visit.picture("5-cancelled")
    kept = visit.segments()
    tab.click("Resume")
    tab.status("finished")
    assert set(kept) < set(visit.segments())
    assert visit.cells_computed() == 160
    assert "Partial" not in tab.page.inner_text("#results")
    assert tab.page.locator("#results figure img").count() == 1
    visit.picture("5-finished")

    (verdict,) = visit.app.home.glob("*/results/*/verdict.json")
    (comparison,) = json.loads(verdict.read_text())["comparisons"]
    assert tab.page.inner_text("#results .headline") == comparison["headline"]
    observed = pd.read_csv(tab.download("Observed", visit.folder)).set_index("estimator")
    shown = tab.page.locator("#observed tr", has_text="dc-aipw").first.locator("td").first
    assert float(shown.inner_text()) == pytest.approx(observed.estimate["dc-aipw"], abs=1e-3)
    report = tab.download("Report", visit.folder).read_text()
    assert "&lt;img src=x onerror=alert(2)&gt;" in report and "<img src=x" not in report


def take_it_elsewhere(visit, draft, folder):
    folder.mkdir()
    (folder / FILE).write_bytes(hospital_export())
    text = visit.tab.download("Study file", folder).read_text()
    assert text == draft
    study = yaml.safe_load(text)
    assert (study["seed"], study["scenarios"]["regression"]["simulate"]["effect"]) == (7, 0.5)
    target = f"results/{study['name']}/estimates.csv"
    subprocess.run([*COMMAND, "run", "study.yaml", target, "-j2"], cwd=folder, check=True)
    here, there = (
        pd.read_csv(path, dtype=str).drop(columns="seconds")
        for path in (visit.tab.download("Estimates", visit.folder), folder / target)
    )
    assert len(here) == 160 and (here["status"] == "ok").all()
    pd.testing.assert_frame_equal(here, there)

    visit.tab.step("estimators")
    visit.tab.page.fill("#seed", "8")
    visit.tab.step("results")
    visit.tab.sees("#controls", "You have changed the settings")
