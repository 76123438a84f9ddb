"""Whatever is done in the workbench, in any order, corrections hold and no judgement is lost.

The coder is an oracle. A document is about some themes, and a code stands for a set of themes.
"""

import tempfile
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from forms import asked, cards, edit, save, save_code, upload
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from projects import FRAME, TOKEN, TRUTH
from reviews import CONCEPTS

from regbayes.hand_codes.files import read_hand_codes
from regbayes.workbench.app import create_app
from regbayes.workbench.documents import Source
from regbayes.workbench.hand_code_files import hand_code_table, hand_codes_of, has_codes
from regbayes.workbench.project import Project
from regbayes.workbench.settings import FitSettings, Settings

N_ROWS, N_IN_PLAY = 24, 4
ANY = st.integers(0, 99)
THEMES = st.frozensets(st.integers(0, 7))

pytestmark = pytest.mark.filterwarnings("ignore::regbayes.RegBayesWarning")


class Step(NamedTuple):
    row: int
    author: str
    how: str
    themes: frozenset
    """What its coder took the document to be about."""
    asked: dict
    """The codes that the form or file had, with their themes."""


def pick(items, k):
    return list(items)[k % len(items)]


def decides(questions, themes):
    return themes == frozenset().union(*(x for x in questions if x <= themes))


class Workbench(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.project = project = Project(Path(self.folder.name))
        project.start(
            FRAME[:N_ROWS], Source("c.csv", ["text"], "id"), Settings(FitSettings("none"))
        )
        project.versions.save(f"{CONCEPTS}otherwise other\n", 0, "The first codebook", "Ada")
        project.fitter.refit()
        project.refit = lambda: None  # so that the result lags behind, until the rule `refit`
        app = create_app(project, TOKEN, 8000)
        app.config.update(SERVER_NAME="localhost:8000", TESTING=True)
        self.client = app.test_client()
        self.client.get(f"/?token={TOKEN}")
        self.frames = [{}, {name: frozenset([k]) for k, name in enumerate(TRUTH)}]
        self.steps, self.new_themes, self.names = [], count(4), (f"code{k}" for k in count())
        self.generator = np.random.default_rng
        np.random.default_rng = lambda seed=0: self.generator(seed)

    def teardown(self):
        np.random.default_rng = self.generator
        self.project.close()
        self.folder.cleanup()

    @property
    def frame(self):
        return self.frames[-1]

    def row(self, k):
        """One of a few rows, drawn and not, so that steps often meet."""
        return pick([*self.project.sample.rows[: N_IN_PLAY - 1], 0], k)

    def give(self, row, themes, author, how, names=()):
        questions = {x: self.frame[x] for x in names or self.frame}
        codes = [x for x, own in questions.items() if own & themes]
        queue = "documents" if how == "chosen" else f"coding/{how}"
        save(self.client, self.project, row, codes, queue, author, asked=list(names))
        self.steps.append(Step(row, author, how, themes, questions))

    def changed(self, is_saved, frame):
        self.frames += [frame] * is_saved

    @initialize()
    def first_draw(self):
        self.draw()

    @precondition(lambda self: not self.project.queues.sample())
    @rule()
    def draw(self):
        self.client.post("/coding/draw", data={"n": 3})

    @precondition(lambda self: self.project.queues.sample())
    @rule(themes=st.lists(THEMES, min_size=1, max_size=3))
    def code(self, themes):
        for row, own in zip(self.project.queues.sample(), themes, strict=False):
            self.give(row, own, "Ada", "sample", asked(self.client, row))
            assert row not in self.project.queues.sample()

    @rule(k=ANY, themes=THEMES, author=st.sampled_from(["Cy", "Di"]))
    def correct(self, k, themes, author):
        self.give(self.row(k), themes, author, "chosen")

    @rule(k=ANY, themes=THEMES)
    def dispute(self, k, themes):
        self.give(self.row(k), themes, "Bo", "second")

    @precondition(lambda self: self.project.queues.disputed())
    @rule(k=ANY, themes=THEMES)
    def settle(self, k, themes):
        self.give(row := pick(self.project.queues.disputed(), k), themes, "Cy", "settled")
        assert row not in self.project.queues.disputed()

    @rule(k=ANY, themes=THEMES)
    def upload_a_file(self, k, themes):
        codes = ";".join(x for x, own in self.frame.items() if own & themes) or "none"
        upload(self.client, f"id,codes\nr{self.row(k)},{codes}")
        self.steps.append(Step(self.row(k), "sheet", "file", themes, self.frame))

    @precondition(lambda self: any(x.how != "file" for x in self.steps))
    @rule(k=ANY)
    def undo(self, k):
        author = pick([x for x in self.steps if x.how != "file"], k).author
        form = {"author": author, "entry": self.project.hand.last_of(author).number}
        assert self.client.post("/coding/undo", data=form).status_code == 303
        del self.steps[max(k for k, x in enumerate(self.steps) if x.author == author)]

    @rule(parent=st.sampled_from(["", "family"]))
    def add(self, parent):
        name = next(self.names)
        frame = self.frame | {name: frozenset([next(self.new_themes)])}
        self.changed(save_code(self.client, self.project, name, f"the, {name}", parent), frame)

    @rule(k=ANY)
    def rename(self, k):
        old, new = pick(self.frame, k), next(self.names)
        frame = {new if x == old else x: own for x, own in self.frame.items()}
        self.changed(save_code(self.client, self.project, new, f"the, {new}", old=old), frame)

    @rule(k=ANY, parent=st.sampled_from(["", "family", "kin"]))
    def reparent(self, k, parent):
        name = pick(self.frame, k)
        self.changed(save_code(self.client, self.project, name, "the", parent, name), self.frame)

    @precondition(lambda self: len(self.frame) > 2)
    @rule(k=ANY, j=ANY)
    def merge(self, k, j):
        frame = dict(self.frame)
        themes = frame.pop(name := pick(frame, k))
        frame[into := pick(frame, j)] |= themes
        self.changed(edit(self.client, self.project, f"code/merge?name={name}", into=into), frame)

    @precondition(lambda self: len(self.frame) > 2)
    @rule(k=ANY)
    def delete(self, k):
        frame = dict(self.frame)
        del frame[name := pick(frame, k)]
        self.changed(edit(self.client, self.project, f"code/delete?name={name}"), frame)

    @rule(k=ANY)
    def restore(self, k):
        number = pick(range(1, len(self.frames)), k)
        self.changed(edit(self.client, self.project, f"versions/{number}"), self.frames[number])

    @rule()
    def refit(self):
        self.project.fitter.refit()

    @invariant()
    def the_page_shows_the_latest_correction(self):
        latest = {x.row: x for x in self.steps if x.how in ("chosen", "settled")}
        shown = cards(self.client)
        assert set(shown) == {x.row for x in self.steps}
        for row, step in latest.items():
            for name, themes in self.frame.items():
                if decides(step.asked.values(), themes):
                    assert (f"{name} by hand" in shown[row]) == bool(themes & step.themes)
            if all(decides(step.asked.values(), x) for x in self.frame.values()):
                assert all(x.endswith("by hand") for x in shown[row])

    @invariant()
    def no_judgement_is_lost_or_moved(self):
        hand, versions = self.project.hand, self.project.versions
        for row in range(N_ROWS):
            steps, entries = [x for x in self.steps if x.row == row], hand.entries(row)
            assert [x.how for x in entries] == [x.how for x in steps]
            for step, entry in zip(steps, entries, strict=True):
                assert set(entry.codes) == {x for x, own in step.asked.items() if own & step.themes}
            if len(steps) == 1:
                said = hand.settled(row, versions.current)
                for name, themes in self.frame.items():
                    if decides(steps[0].asked.values(), themes):
                        assert said[name] == bool(themes & steps[0].themes)

    @invariant()
    def a_row_counts_for_a_code_only_if_it_was_asked_blind(self):
        if (hand := hand_codes_of(self.project, self.project.versions.current)) is None:
            return
        for name, themes in self.frame.items():
            counted = hand.rows[~np.isnan(hand.sample_for(name).draw_probability)]
            for row in np.intersect1d(counted, self.project.sample.to_read):
                own = [x for x in self.steps if x.row == row and x.how not in ("chosen", "settled")]
                assert decides([y for x in own for y in x.asked.values()], themes)

    @invariant()
    def the_exported_file_says_the_same(self):
        project, version = self.project, self.project.versions.current
        if not has_codes(table := hand_code_table(project, version)):
            return
        hand = hand_codes_of(project, version)
        again = read_hand_codes(table, project.documents.ids, version.names)
        pd.testing.assert_frame_equal(again.values, hand.values)
        pd.testing.assert_frame_equal(again.for_shares, hand.for_shares)
        for name in version.names.names:
            np.testing.assert_allclose(again.samples[name][0], hand.samples[name][0])


TestWorkbench = Workbench.TestCase
TestWorkbench.settings = settings(max_examples=25, stateful_step_count=30, phases=[Phase.generate])
