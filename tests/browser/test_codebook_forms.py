"""The codebook's tree and forms, with no rule text typed."""

import pytest
from playwright.sync_api import expect
from projects import FRAME, MARKUP, RULES, TRUTH, refit, start
from test_workbench import page, press, site, upload  # noqa: F401

from regbayes.workbench.themes import ProposedTheme

BOTH = FRAME[FRAME.text.str.contains(r"(?i)\bsalad\b") & FRAME.text.str.contains(r"(?i)\bbill\b")]


@pytest.fixture
def project(site):  # noqa: F811
    """With one row coded by hand, which must read the same when the test is over."""
    project = start(site[0])
    project.hand.give(0, ["food", "price"], "Ada", "chosen", 1, 0)
    yield project
    given = project.hand.settled(0, project.versions.current)
    assert {x for x, has in given.items() if has} == {"food", "price"}


@pytest.fixture
def tab(project, page):  # noqa: F811
    page.goto("/codebook")
    return page


def send(tab, button):
    """Send a form, and wait for the page that follows, whatever it then does."""
    with tab.expect_navigation():
        press(tab, button)


def settled(tab, project):
    """The result of the last change, with the tree that shows it."""
    assert project.jobs.wait(120)
    result = refit(project)
    tab.goto("about:blank")
    tab.goto("/codebook")
    return result


def node(tab, name):
    return tab.locator(".node").filter(has=tab.get_by_role("link", name=name, exact=True))


def refusal(tab):
    shown = tab.locator("main .notice.bad:visible").first
    expect(shown).not_to_contain_text("^")
    expect(shown).not_to_contain_text("@")
    return shown


def add_code(tab, name, words=""):
    tab.goto("/codebook/code")
    tab.fill("[name=name]", name)
    tab.fill("[name=words]", words)
    send(tab, "Save the code")


def test_a_parent_is_made_renamed_moved_and_removed(project, tab):
    send(tab, "Add a parent")
    tab.fill("[name=name]", "Meal")
    send(tab, "Save the parent")
    expect(refusal(tab)).to_contain_text("Tick at least one code")
    tab.get_by_role("checkbox", name="food").check()
    tab.get_by_role("checkbox", name="price").check()
    send(tab, "Save the parent")
    codes = settled(tab, project).arrays.codes
    either = (codes[:, 0] | codes[:, 2]).sum()
    expect(node(tab, "Meal").locator(".size a")).to_have_text(f"{either} documents with Meal")

    send(tab, "Meal")
    tab.fill("[name=name]", MARKUP)
    tab.fill("[name=parent]", "The visit")
    send(tab, "Save the parent")
    settled(tab, project)
    expect(tab.locator(".tree ul .name")).to_have_text([MARKUP, "food", "price"])

    send(tab, "The visit")
    tab.fill("[name=parent]", MARKUP)
    send(tab, "Save the parent")
    expect(refusal(tab)).to_contain_text("cannot go inside")
    tab.goto("/codebook")
    send(tab, MARKUP)
    send(tab, "Remove this parent")
    assert settled(tab, project).counts["The visit"] == either
    expect(tab.locator(".tree ul .name")).to_have_text(["food", "price"])


def test_a_code_named_other_takes_what_the_others_leave(project, tab):
    add_code(tab, "Other", "soup")
    expect(tab.locator("#messages")).to_contain_text("takes the documents that get no other code")
    result = settled(tab, project)
    codes = result.arrays.codes
    assert result.concepts == list(TRUTH) and codes[119, 4]
    assert (codes[:, 4] == ~codes[:, :4].any(axis=1)).all()

    add_code(tab, "Miscellaneous")
    expect(refusal(tab)).to_contain_text("“Other” already takes")
    tab.goto("/codebook")
    tab.fill("#other", "The rest")
    send(tab, "Save the options")
    assert settled(tab, project).counts["The rest"] == codes[:, 4].sum()


def test_an_earlier_code_named_other_is_changed_by_a_click(project, tab):
    project.versions.save(f"{RULES}concept Other: church", 1, "Other", "Ada")
    settled(tab, project)
    send(tab, "Use it for the documents with no other code")
    assert project.versions.current.codebook.otherwise == "Other"


def test_one_code_a_document_and_tone_are_switched_on_and_off(project, tab):
    assert project.results.current.arrays.codes.sum(axis=1)[1:].max() > 1
    tab.get_by_label("Always exactly one").check()
    tab.get_by_label("For some codes").check()
    tab.get_by_role("checkbox", name="food").check()
    tab.get_by_text("Your own words for a tone").click()
    tab.get_by_label("Praise", exact=True).fill("spot on")
    send(tab, "Save the options")
    result = settled(tab, project)
    assert result.arrays.codes.sum(axis=1).tolist() == [2] + [1] * 119
    assert result.summary.toned == ("food",)
    expect(tab.get_by_label("Praise", exact=True)).to_have_value('"spot on"')

    tab.get_by_label("As many as it mentions").check()
    tab.get_by_label("No", exact=True).check()
    send(tab, "Save the options")
    assert str(project.versions.current.codebook).startswith(RULES)
    assert project.versions.current.codebook == project.versions.all[1].codebook


def test_a_conflict_is_shown_with_its_row_while_typing_and_is_not_saved(project, tab):
    send(tab, "Add a rule")
    tab.fill("[name=words]", "salad")
    tab.select_option("[name=kind]", "never")
    tab.select_option("[name=codes]", "price")
    expect(tab.locator("#matches .notice")).to_contain_text(f"in {len(BOTH)} document")
    send(tab, "Save the rule")
    expect(refusal(tab)).to_contain_text(f"{BOTH.id.iloc[0]}: “{BOTH.text.iloc[0]}”")
    expect(refusal(tab)).to_contain_text("A document that says “bill” is about “price”")
    assert project.versions.current.number == 1
    tab.fill("[name=unless]", "bill")
    send(tab, "Save the rule")
    assert settled(tab, project).verdicts["salad"]["status"] == "held"


def test_a_conflict_in_a_file_opens_in_the_rule_text_beside_its_help(project, tab):
    upload(tab, "book.rules", f"{RULES}never salads: salad -> price\n")
    send(tab, "Read the codebook")
    expect(refusal(tab)).to_contain_text("Line 7: These rules cannot hold together")
    expect(tab.locator(".editor .wrong")).to_contain_text("never salads")
    assert project.versions.current.number == 1
    examples = "\n".join(tab.locator("#help code").all_text_contents())
    tab.fill("#text", f"{RULES}{examples}")
    send(tab, "Save the text")
    assert project.versions.current.codebook.otherwise == "Other"


@pytest.mark.parametrize(
    ("name", "words", "said"),
    [
        ("Food", "soup", "There is already a code called “food”"),
        ("id", "soup", "name of an output column"),
        ("tips", "$5", 'put it in quotes: "$5"'),
        ("tips", "-soup, $none", "put it in quotes"),
    ],
)
def test_a_form_refuses_in_its_own_words(project, tab, name, words, said):
    add_code(tab, name, words)
    expect(refusal(tab)).to_contain_text(said)
    expect(tab.locator("[name=words]")).to_have_value(words)
    assert project.versions.current.number == 1


def test_enter_in_a_themes_name_goes_on_to_the_next(project, tab):
    themes = [ProposedTheme("a", "soup"), ProposedTheme("b", "steak"), ProposedTheme("c", "salad")]
    project.database.put("themes", themes)
    tab.goto("/codebook/themes")
    tab.fill("[name=name-1]", "")
    tab.keyboard.type("Soups\nSteaks\nOther\n")
    assert project.versions.current.number == 1
    send(tab, "Add the ticked themes")
    assert project.versions.current.codebook.code_names[4:] == ("Soups", "Steaks", "Other")
    assert project.versions.current.codebook.otherwise == "Other"
