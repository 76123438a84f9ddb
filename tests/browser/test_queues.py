"""Hand coding in the queues, and the state of the work behind them."""

from threading import Event

import pytest
from playwright.sync_api import expect
from projects import RULES, refit, start
from stand_in import STALL, stand_in
from test_workbench import page, press, row_shown, site, type_codes  # noqa: F401

from regbayes.runtime.progress import Progress
from regbayes.workbench import queues


@pytest.fixture
def project(site):  # noqa: F811
    return start(site[0])


@pytest.fixture
def tab(project, page):  # noqa: F811
    return page


def key(tab, name):
    expect(tab.locator(".ticked")).not_to_be_empty()
    with tab.expect_navigation():
        tab.keyboard.press(name)


def draw(tab, n):
    tab.goto("/coding")
    tab.fill("[name=n]", str(n))
    press(tab, "Draw the sample")
    expect(tab.locator(".picker")).to_be_visible()


def test_undo_takes_back_a_skip_and_never_a_save_from_elsewhere(project, tab):
    project.hand.give(119, ["food"], tab.get_attribute("body", "data-author"), "chosen", 1, 0)
    tab.goto("/coding/unsure")
    expect(tab.locator(".undo")).to_have_count(0)
    saved = row_shown(tab)
    type_codes(tab, ["food"])
    skipped = row_shown(tab)
    key(tab, "ArrowRight")
    assert row_shown(tab) != skipped
    key(tab, "Control+z")
    assert row_shown(tab) == skipped and project.hand.is_coded[saved]
    key(tab, "Control+z")
    assert row_shown(tab) == saved and project.hand.rows() == [119]
    expect(tab.locator(".undo")).to_have_count(0)


def test_too_large_a_draw_is_cancelled_or_shrunk(project, tab):
    draw(tab, 2000)
    tab.goto("/coding/unsure")
    expect(tab.locator("#messages")).to_contain_text("make it smaller")
    press(tab, "Cancel the draw")
    expect(tab.locator("#messages")).to_contain_text("cancelled")
    assert not project.sample.drawn
    draw(tab, 2000)
    order = project.sample.rows
    type_codes(tab, ["food"])
    press(tab, "Too many?")
    tab.get_by_label("to keep").fill("20")
    press(tab, "Make it smaller")
    expect(tab.locator("#messages")).to_contain_text("its first 20")
    assert project.sample.rows == order[:20] and project.hand.rows() == order[:1]
    assert [x.probability for x in project.sample.drawn] == pytest.approx([20 / 120] * 20)
    press(tab, "Code the least sure")
    expect(tab.locator(".suggested")).to_be_visible()


def test_a_second_coder_is_given_only_the_sample(project, tab):
    project.hand.give(119, ["food"], "Ada", "chosen", 1, 0)
    project.sample.draw(project.queues.is_open, 3, None)
    for row in project.sample.rows:
        project.hand.give(row, ["price"], "Ada", "sample", 1, 0)
    tab.goto("/coding")
    press(tab, "Code the sample a second time")
    type_codes(tab, ["food"])
    key(tab, "Control+z")
    expect(tab.locator("h1")).to_have_text("Second opinion on the sample")
    for row in project.sample.rows:
        assert row_shown(tab) == row and not tab.locator(".choice :checked").count()
        type_codes(tab, ["price"])
    expect(tab.locator("#messages")).to_contain_text("all of the sample")
    assert [x.how for x in project.hand.entries(row)] == ["sample", "second"]
    assert len(project.hand.entries(119)) == 1


@pytest.mark.parametrize(("n_more", "typed"), [(0, "3"), (26, "03"), (26, "3\n"), (96, "003")])
def test_a_number_means_one_code_on_every_row(project, tab, n_more, typed):
    more = "".join(f"concept extra{k}: word{k}\n" for k in range(n_more))
    third = project.versions.save(RULES + more, 1, "More", "Ada").concepts[2]
    for row in range(4):
        tab.goto(f"/coding/unsure/{row}")
        expect(tab.locator(".ticked")).not_to_be_empty()
        before = {x.get_attribute("value") for x in tab.locator(".choice :checked").all()}
        tab.keyboard.type(typed)
        key(tab, "Enter")
        assert set(project.hand.entries(row)[0].codes) == before ^ {third}


def test_a_save_without_a_server_says_so_in_view_and_keeps_the_ticks(project, tab):
    tab.set_viewport_size({"width": 390, "height": 400})
    draw(tab, 5)
    tab.context.set_offline(True)
    tab.get_by_role("checkbox", name="ambience").check()
    press(tab, "Save")
    expect(tab.locator("#failure")).to_contain_text("has stopped")
    expect(tab.locator("#failure")).to_be_in_viewport(ratio=1)
    expect(tab.locator("#status-text")).to_have_text("Stopped")
    tab.context.set_offline(False)
    with tab.expect_navigation():
        press(tab, "Save")
    assert project.hand.entries(project.sample.rows[0])[0].codes == ("ambience",)


def test_a_save_does_not_wait_for_the_next_picks(project, tab, monkeypatch):
    tab.goto("/coding/unsure")
    has_begun, may_end, ranked = Event(), Event(), queues.ranked
    monkeypatch.setattr(
        queues, "ranked", lambda *x: (has_begun.set(), may_end.wait(60), ranked(*x))[-1]
    )
    type_codes(tab, ["food"])
    refit(project)
    type_codes(tab, ["food"])
    assert has_begun.wait(60)
    type_codes(tab, ["food"])
    may_end.set()
    assert len(project.hand.rows()) == 3


def test_the_status_line_has_plain_words(project, tab):
    def work(_, cancel):
        Progress(enabled=True).stage("Fitting 42 topics to 73,248 tokens")
        cancel.wait(60)

    project.jobs.start("Fitting", work)
    tab.goto("/coding")
    expect(tab.locator("#status-text")).to_have_text("Learning which words go together…")


def test_a_refit_does_not_wait_for_a_language_model(project, tab):
    with stand_in() as server:
        server.answer = lambda _: STALL
        tab.request.post("/model-codes", form={"url": server.url, "model": "slow", "n": 5})
        tab.goto("/coding")
        expect(tab.locator("#status-text")).to_have_text("Asking slow…")
        project.hand.give(119, ["food"], "Ada", "chosen", 1, 0)
        tab.click("#refit")
        expect(tab.locator("#news")).to_be_visible()
        assert not project.is_stale
        expect(tab.locator("#status-text")).to_have_text("Asking slow…")
        tab.click("#cancel")
        assert project.jobs.wait(60)
