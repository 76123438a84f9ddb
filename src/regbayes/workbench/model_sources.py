"""Get model codes for a wave, from a file or by asking a server."""

from __future__ import annotations

from pathlib import Path

import msgspec
import numpy as np

from regbayes.asking.server import Server
from regbayes.errors import RegBayesError
from regbayes.hand_codes.copies import text_numbers
from regbayes.hand_codes.matching import DocumentIndex
from regbayes.hand_codes.model_codes import by_source, read_model_codes
from regbayes.runtime.progress import Progress
from regbayes.workbench.project import Project


class LastAsked(msgspec.Struct, frozen=True):
    """What the form offers next time. Neither a key nor the consent is kept."""

    url: str = "http://localhost:8080/v1"
    model: str = ""
    note: str = ""


def last_asked(project: Project) -> LastAsked:
    return project.database.get("asked", LastAsked) or LastAsked()


def import_model_codes(project: Project, path: Path, wave: str) -> int:
    """Add a file's labels to the wave with this key. Returns the number of documents it codes."""
    version, texts, ids = project.versions.current, *_texts_and_ids(project, wave)
    labels = read_model_codes([path], DocumentIndex(ids, lambda: texts), version.names)
    if labels is None:
        raise RegBayesError(f"No row of {path} is coded.")
    with project.database.lock:
        project.waves.place_of(wave)
        project.model_codes.add_table(wave, version, labels)
    return len(labels)


def remove_source(project: Project, source: str) -> None:
    """Remove a source, and refit. It runs as a job, so that no late answer comes after it."""
    project.model_codes.remove(source)
    project.database.put("asked", msgspec.structs.replace(last_asked(project), note=""))
    project.refit()


def ask_server(project: Project, server: Server, wave: str, n: int) -> None:
    """Ask about `n` more texts. Each answer is stored as it comes, so a stop loses none."""
    from regbayes.asking.client import ask_each
    from regbayes.asking.codes import about_failures, coding_question
    from regbayes.project.asking import asking_order

    project.database.put("asked", LastAsked(server.url, server.model))
    version, source = project.versions.current, " ".join(server.model.split())
    texts, _ = _texts_and_ids(project, wave)
    numbers, failed = text_numbers(texts), project.failed_texts[source]
    known = by_source(project.model_codes.labels(version, {wave: 0}), version.concepts)
    answered = numbers[known[source].dropna().index] if source in known else []
    fitted, span = project.fitter.refit(), project.documents.spans[project.waves.place_of(wave)]
    Progress(enabled=True).stage("Choosing the texts", announce=False)
    rows = asking_order(fitted.model, fitted.scores, texts, span.start)
    rows = rows[~np.isin(numbers[rows], answered)]
    if not len(rows):
        raise RegBayesError(f"{source} has coded every text, so there is nothing left to ask.")
    wanted = sorted(rows.tolist(), key=lambda row: numbers[row] in failed)[:n]

    def keep(place: int, codes: list[str] | None) -> None:
        if codes is None:
            failed.add(numbers[wanted[place]])
        else:
            copies = np.flatnonzero(numbers == numbers[wanted[place]]).tolist()
            said = {name: name in codes for name in version.concepts}
            project.model_codes.add(wave, source, version, dict.fromkeys(copies, said))

    question = coding_question(version.codebook)
    project.jobs.step_aside()
    if failures := ask_each(server, question, [texts[x] for x in wanted], keep):
        project.database.put("asked", LastAsked(server.url, server.model, about_failures(failures)))
    project.refit()


def _texts_and_ids(project: Project, wave: str) -> tuple[list[str], list[str]]:
    with project.database.lock:
        span = project.documents.spans[project.waves.place_of(wave)]
        frame = project.documents.frame[span.start : span.stop]
    return frame["text"].tolist(), frame["id"].tolist()
