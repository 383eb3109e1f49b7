"""An app started as a user starts it, and the clicks of her visit."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

COMMAND = [sys.executable, "-c", "from plasmode.cli import main; main()"]
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]
PATIENCE = 300
"""Seconds. A first run compiles the learners, perhaps on a busy machine."""


class Launched:
    def __init__(self, folder, *arguments, **environment):
        self.home, self.log = Path(folder, "plasmode-app"), Path(folder, "app.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "app", *(arguments or ["--no-browser"])],
                cwd=folder,
                env=os.environ | environment,
                stdout=log,
                stderr=log,
                umask=0,
            )
        wait_until(lambda: "Ctrl-C" in self.output() or self.process.poll() is not None)
        found = re.search(r"(http://127\.0\.0\.1:(\d+))/([\w-]+)/", self.output())
        assert found, self.output()
        self.address, self.origin, self.port, self.token = found[0], *found.groups()

    def output(self):
        return self.log.read_text()

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)

    def workers(self):
        """The live processes that it started, known by their working folder."""
        return [
            process
            for process in psutil.process_iter(["cwd", "status"])
            if Path(process.info["cwd"] or "/").is_relative_to(self.home)
            and process.info["status"] != psutil.STATUS_ZOMBIE
        ]

    def close(self):
        self.stop()
        for process in self.workers():
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Tab:
    """Records every address that the page asks for, and every error in its scripts."""

    def __init__(self, browser, app):
        self.page = page = browser.new_page(viewport={"width": 1200, "height": 800})
        self.addresses, self.faults = [], []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("request", lambda request: self.addresses.append(request.url))
        page.on("websocket", lambda socket: self.addresses.append(socket.url))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        # What the page's own policy blocks never becomes a request.
        page.expose_function("blocked", lambda uri: self.addresses.append(uri))
        page.add_init_script(
            "addEventListener('securitypolicyviolation',"
            " (e) => e.blockedURI == 'inline' || blocked(e.blockedURI))"
        )
        page.goto(app.address)
        self.connected()

    def connected(self):
        self.page.locator("#opening_problem.shiny-bound-output").wait_for(state="attached")

    def sees(self, selector, text):
        self.page.locator(selector).filter(has_text=text).first.wait_for()

    def upload(self, name, content):
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        self.page.set_input_files("#upload", file)

    def step(self, name):
        self.page.check(f"#step [value={name}]")

    def click(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def tick_only(self, *estimators):
        for box in self.page.locator("[name=estimators]:checked").element_handles():
            box.uncheck()
        for name in estimators:
            self.page.check(f"[name=estimators][value={name}]")

    def status(self, name):
        self.page.locator(f"[data-status={name}]").wait_for()

    def download(self, label, folder):
        with self.page.expect_download() as started:
            self.page.get_by_role("link", name=label, exact=True).click()
        path = Path(folder, started.value.suggested_filename)
        started.value.save_as(path)
        return path


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
