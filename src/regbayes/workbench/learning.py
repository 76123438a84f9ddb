"""The learning curve of the current result, which is measured when its page is first opened."""

from __future__ import annotations

import numpy as np

from regbayes.analysis.learning_curve import FEWEST, LearningCurve, learning_curve, rows_for_curve
from regbayes.runtime.progress import Progress
from regbayes.workbench.fitting import new_model
from regbayes.workbench.hand_code_files import hand_codes_of
from regbayes.workbench.jobs import Jobs
from regbayes.workbench.results import Result
from regbayes.workbench.state import ProjectState

MEASURING = "Measuring"


class Learning:
    def __init__(self, project: ProjectState, jobs: Jobs) -> None:
        self._project, self._jobs = project, jobs
        self._of: Result | None = None
        self._curve: LearningCurve | None = None

    def curve(self, result: Result) -> LearningCurve | None:
        """Return the curve, or None while it is being measured or if hand codes are too few."""
        is_idle = self._jobs.running is None
        if self._of is not result and is_idle and len(result.arrays.hand_rows) >= FEWEST:
            self._of, self._curve = result, None
            self._jobs.start(MEASURING, lambda *_: self._measure(result))
        return self._curve if self._of is result else None

    def _measure(self, result: Result) -> None:
        Progress(enabled=True).stage("What the hand codes taught", announce=False)
        project, inputs = self._project, result.summary.inputs
        with project.database.lock:
            version, frame = project.versions.all[inputs.version], project.documents.frame
            if (hand := hand_codes_of(project, version)) is None:
                return
        model = new_model(inputs.settings, version.codebook)
        rows, drawn = rows_for_curve(hand.rows, len(frame)), ~np.isnan(hand.draw_probability)
        self._curve = learning_curve(model, frame.iloc[rows], hand.values, hand.rows[drawn])
