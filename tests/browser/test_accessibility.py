"""Every screen of the workbench passes axe-core, and fits its window."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from flask import request_finished
from playwright.sync_api import expect
from projects import FRAME, RULES, TRUTH, refit
from test_overview import read_hand_codes
from test_workbench import page, press, project, site, until_fitted, upload

__all__ = ["page", "project", "site"]

# The words of a title that lie on two lines, although they would fit on one.
_BROKEN_WORDS = """[...document.querySelectorAll("h1, h2, h3")].flatMap((title) =>
  [...title.childNodes].filter((x) => x.nodeType === Node.TEXT_NODE).flatMap((node) =>
    [...node.data.matchAll(/\\p{L}{2,20}/gu)].filter((word) => {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      return range.getClientRects().length > 1;
    }).map((word) => word[0])))"""


@pytest.fixture
def study(project, page):
    """Two waves, with a sample, a refit and an export, so that few screens are empty."""
    read_hand_codes(page, project, TRUTH[:30])
    page.goto("/results/waves")
    upload(page, "later.csv", FRAME.assign(id=FRAME.id + "b").to_csv(index=False))
    page.get_by_label("Its name").fill("February")
    page.get_by_label("The first wave's name").fill("January")
    with page.expect_navigation():
        press(page, "Add the wave")
    assert project.jobs.wait(120)
    project.versions.save(f"{RULES}tone food, price", 1, "Tone", "Ada")
    refit(project)
    page.goto("/results/export")
    with page.expect_navigation():
        page.get_by_role("button", name="Export").click()
    until_fitted(page)
    return project


def screens(page, project):
    """Those in the application's map that need no argument, and one of each other kind."""
    maps = []

    def keep_map(app, **_):
        maps.append(app.url_map)

    with request_finished.connected_to(keep_map):
        page.request.get("/status")
    plain = [x.rule for x in maps[0].iter_rules() if "GET" in x.methods and not x.arguments]
    others = ["/documents/118", "/coding/unsure", "/codebook/code?name=food", "/results?by=town"]
    others += ["/results/banner?by=town", f"/results/waves/{project.waves.entries[0].key}"]
    answers = {path: page.request.get(path) for path in [*plain, *others, "/nowhere"]}
    assert [path for path, x in answers.items() if x.status >= 500] == []
    return sorted({x.url for x in answers.values() if "</html>" in x.body().decode("latin-1")})


def faults_of(page, width):
    found = Axe().run(page).response["violations"]
    faults = [f"{x['id']}: {x['nodes'][0]['html']:.150}" for x in found]
    if page.evaluate("document.documentElement.scrollWidth") > width:
        faults.append("wider than the window")
    return faults + [f"breaks inside {word}" for word in page.evaluate(_BROKEN_WORDS)]


@pytest.mark.parametrize(("width", "colours"), [(1280, "light"), (360, "dark")])
def test_every_screen_is_accessible(study, page, width, colours):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=colours)
    faults = {}
    for address in screens(page, study):
        assert study.jobs.wait(120)
        page.goto(address)
        if study.jobs.running:  # some screens start work, and show themselves afresh after it
            assert study.jobs.wait(120)
            page.goto("about:blank")
            page.goto(address)
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        faults[address] = faults_of(page, width)
    assert len(faults) > 25
    lines = [f"{address} {x}" for address, own in faults.items() for x in own]
    assert not lines, "\n".join(lines)


@pytest.mark.parametrize("width", [1280, 360])
def test_the_screens_before_a_project_starts_are_accessible(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert faults_of(page, width) == []
    upload(page, "comments.csv", FRAME.to_csv(index=False))
    with page.expect_navigation():
        press(page, "Preview")
    assert faults_of(page, width) == []
