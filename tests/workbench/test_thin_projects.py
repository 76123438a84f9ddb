"""No route fails on a project that has next to nothing in it."""

import pandas as pd
import pytest
from projects import RULES
from routes import every_route

from regbayes.workbench.documents import Source
from regbayes.workbench.settings import FitSettings, Settings

TEXTS = {
    "one row": ["Great food"],
    "all blank": ["", " ", ""],
    "no answers": ["N/A", "nothing", ""],
}


def faults(client, project):
    """Read every page, send every form empty, and read again. The home page's forms come last."""
    keys = ["own", "1", *(x.key for x in project.waves.entries)]
    routes = list(every_route(client, key=keys, name=["food", "1"], code=["food", "1"]))
    pages = [x for x in routes if x[0] == "GET"]
    forms = [x for x in routes if x[0] == "POST" and x[1] != "/projects/demo"]
    own, of_home = ([x for x in forms if x[1].startswith("/projects") == y] for y in (False, True))
    found = {}
    for method, path in [*pages, *own, *pages, *of_home]:
        try:
            if (status := client.open(path, method=method).status_code) >= 500:
                found[method, path] = status
        except Exception as error:
            found[method, path] = repr(error)
        assert project.jobs.wait(120)
        if project.jobs.last and "fault in regbayes" in project.jobs.last.failure:
            found.setdefault(project.jobs.last.title, project.jobs.last.failure)
    return found


def test_no_route_fails_before_there_are_documents(empty, client):
    assert faults(client, empty) == {}


@pytest.mark.parametrize("has_codes", [False, True])
@pytest.mark.parametrize("kind", TEXTS)
def test_no_route_fails_on_a_thin_project(empty, client, kind, has_codes):
    rows = pd.DataFrame({"text": TEXTS[kind], "score": "7", "town": "Ely"}, dtype=object)
    empty.start(rows, Source("a.csv", ["text"], None), Settings(FitSettings("none"), score="score"))
    if has_codes:
        empty.versions.save(f"{RULES}tone\n", 0, "The first codebook", "Ada")
        empty.refit()
        assert empty.jobs.wait(120)
    assert faults(client, empty) == {}
