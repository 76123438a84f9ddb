"""Does a share that is called corrected hold the truth, after the codebook has changed?

Each sample is drawn and coded in a workbench project, with the data makers' labels as the coder,
and then read under changed codebooks. To be quick, the model is fitted once for each codebook,
from words alone and without the hand codes.
"""

import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from coding_sets import SURVEYS, load_survey
from common import arguments, show

from regbayes.hand_codes.draws import as_sheet
from regbayes.hand_codes.record import Drawn
from regbayes.logic.codebook import Codebook
from regbayes.shares.sampling import draw_at_random
from regbayes.workbench import editing
from regbayes.workbench.documents import Source
from regbayes.workbench.hand_codes import LogEntry
from regbayes.workbench.project import Project
from regbayes.workbench.settings import FitSettings, Settings
from regbayes.workbench.shares import findings

N_ROWS, N_DRAWN = 2000, 100
CHANGES = {
    "none": ("first", "first"),
    "add a child": ("first", "added"),
    "add, and merge": ("first", "merged"),
    "add, and re-parent": ("first", "moved"),
    "delete": ("added", "deleted"),
    "undo a merge": ("merged", "added"),
}
"""The codebook that the sample is coded under, and the one that its shares are then read in."""


class Study:
    def __init__(self, project, task):
        self.project, self.results, self.truths = project, {}, {}
        texts, truth = task.texts[:N_ROWS], task.truth[:N_ROWS].reset_index(drop=True) == 1
        frame = pd.DataFrame({"id": map(str, range(len(texts))), "text": texts}, dtype=object)
        project.start(frame, Source("", ["text"], "id"), Settings(FitSettings("none")))
        large, second, *_, small = truth.mean().sort_values(ascending=False).index

        def under(text, name, parent):
            form = editing.CodeForm.of(project.versions.current, name)
            return editing.with_code(text, name, form._replace(parent=parent))

        full = f"{Codebook(task.codebook)}\nparent family = {large}, {small}\notherwise rest\n"
        self.fit("first", editing.without_code(full, small), truth)
        self.fit("added", full, truth)
        self.fit("moved", under(under(full, second, "family"), small, "new family"), truth)
        self.fit("deleted", editing.without_code(full, second), truth)
        project.versions.restore(self.version("added").number, len(project.versions.all) - 1, "")
        merged = truth.assign(**{large: truth[large] | truth[small]})
        self.fit("merged", editing.with_merged(full, small, large), merged, {large: [large, small]})

    def fit(self, name, text, truth, made_from=None):
        project = self.project
        version = project.versions.save(text, len(project.versions.all) - 1, name, "", made_from)
        project.fitter.refit()
        truth, codebook = truth[version.concepts], version.codebook
        derived = {x: truth[list(own)].any(axis=1) for x, own in codebook.parents.items()}
        self.results[name] = project.results.current
        self.truths[name] = truth.assign(**derived, rest=~truth.any(axis=1))

    def version(self, name):
        return self.project.versions.all[self.results[name].summary.inputs.version]

    def start_again(self, rows, chances):
        project, n = self.project, len(self.project.documents)
        with project.database.transaction() as sql:
            sql.execute("DELETE FROM hand_codes")
            sql.execute("DELETE FROM sample")
        revision = project.hand.revision
        project.hand.load(n)
        project.sample.load(n)
        project.hand.revision = revision
        project.sample.add(as_sheet([Drawn(*x, "") for x in zip(rows, chances, strict=True)]))

    def code(self, rows, name):
        """Answer what the workbench would ask of these rows. Returns False if that is nothing."""
        hand, version, entries = self.project.hand, self.version(name), []
        truth = self.truths[name].iloc[rows].to_dict("records")
        for row, has in zip(rows, truth, strict=True):
            if asked := hand.to_ask(row, version):
                codes = tuple(x for x in asked if has[x])
                left = tuple(x for x in version.concepts if x not in asked)
                entry = LogEntry(row, "a", "a", version.number, codes, left, "sample", "")
                entries.append(entry._replace(not_asked=left))
        hand.add(entries)
        return bool(entries)

    def outcomes(self, name):
        """For each code: is its share called corrected, does it hold the truth, and its error."""
        result = self.results[name]
        truth = self.truths[name][result.arrays.has_text].mean()
        for code in findings(self.project, result, None).codes:
            x, true = code.share, truth[code.name]
            yield code.name, x.is_corrected, x.low <= true <= x.high, x.estimate - true


def main():
    parser = arguments(__doc__)
    parser.add_argument("--set", default="oats_hotels", choices=SURVEYS)
    parser.add_argument("--samples", type=int, default=200)
    options, random, found = parser.parse_args(), np.random.default_rng(0), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, closing(Project(Path(folder))) as project:
        project.database.rows("PRAGMA synchronous = OFF")
        study = Study(project, load_survey(options.data, options.set))
        for _ in range(options.samples):
            draw = draw_at_random(project.documents.text_numbers >= 0, N_DRAWN, random)
            rows = draw.rows.tolist()
            for change, (before, after) in CHANGES.items():
                study.start_again(rows, draw.probability.tolist())
                study.code(rows, before)
                found[change, "none"] += study.outcomes(after)
                for asked, some in [("half", rows[: N_DRAWN // 2]), ("all", rows)]:
                    if study.code(some, after):
                        found[change, asked] += study.outcomes(after)

    lines = []
    for (change, asked), outcomes in found.items():
        table = pd.DataFrame(outcomes, columns=["code", "is_corrected", "covers", "error"])
        by_code = table[table.is_corrected].groupby("code")
        lines.append(
            {
                "change": change,
                "rows asked again": asked,
                "called corrected": f"{by_code.ngroups} of {table.code.nunique()}",
                "coverage": by_code.covers.mean().mean(),
                "worst code's": by_code.covers.mean().min(),
                "worst bias": by_code.error.mean().abs().max(),
            }
        )
    show(f"{options.samples} samples of {N_DRAWN} from {options.set}", lines)


if __name__ == "__main__":
    main()
