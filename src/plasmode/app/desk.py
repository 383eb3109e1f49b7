"""What all the tabs that show one cohort share."""

from plasmode.app.folders import CohortFolder
from plasmode.app.forecast import Forecaster
from plasmode.app.run import Run, State
from plasmode.app.watch import Watch


class Desk:
    def __init__(self, folder: CohortFolder) -> None:
        self.folder, self.forecaster, self.run = folder, Forecaster(folder), Run(folder)
        self._watch = Watch(folder, "")

    def watch(self, state: State) -> Watch:
        if self._watch.study != state.study:
            self._watch = Watch(self.folder, state.study)
        return self._watch
