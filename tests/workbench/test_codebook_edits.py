"""No way of saving leaves a codebook that cannot be fitted, or loses what refers to a code."""

import re

import pytest
from forms import edit
from projects import RULES, refit
from reviews import CONCEPTS
from studies import survey
from surveys import add, begin, done, lines, text_of

from regbayes.workbench.editing import CodeForm, with_code, without_code
from regbayes.workbench.options import OptionsForm
from regbayes.workbench.parents import ParentForm, with_parent, without_parent
from regbayes.workbench.versions import parsed

CONFLICT = f"{RULES}never salads: salad -> price\n"
FAMILY = """\
concept a: x
concept b: y
concept c: z
parent p = a, b
parent g = p
define g: "All of it."
never n: w -> p
tone p
"""


def refusal(client, project, path, **form):
    """Send a form that must make no version, and return the reason on the page."""
    number, url = project.versions.current.number, f"/codebook/{path}".rstrip("/")
    answer = client.post(url, data=form | {"version": number})
    assert (answer.status_code, project.versions.current.number) == (400, number)
    assert "^" not in answer.text
    return text_of(answer.text)


@pytest.mark.parametrize(
    ("before", "path", "form"),
    [
        ("", "text", {"text": CONFLICT}),
        ("", "text", {"text": f"{RULES}never b: bill -> price"}),
        ("", "text", {"text": f"{RULES}concept Food: soup"}),
        ("", "text", {"text": f'{RULES}rule r: forall d: meta(d, no) == "x" -> code(d, food)'}),
        ("always salads: salad -> food", "", OptionsForm("at_most_one", toned=[])._asdict()),
        (
            "parent meal = food\nnever salads: salad -> meal",
            "parent?name=meal",
            {"name": "meal", "definition": "", "parent": "", "codes": ["food", "price"]},
        ),
        (
            "always salads: salad -> ambience\nnever no: bill -> service",
            "code/merge?name=ambience",
            {"into": "service"},
        ),
    ],
)
def test_every_way_of_saving_refuses_what_a_fit_would(project, client, before, path, form):
    project.versions.save(RULES + before, 1, "Before", "Ada")
    said = refusal(client, project, path, **form)
    assert re.search("cannot hold together|“food” and “Food” are the same|column 'no'", said)


def test_stored_conflicts_are_mended_one_at_a_time_and_cannot_be_restored(project, client):
    project.versions.save(f"{CONFLICT}never slowly: slow -> price", 1, "Stored", "Ada")
    assert edit(client, project, "rule/delete?name=slowly")
    assert edit(client, project, "rule/delete?name=salads")
    assert "fresh salad with the pizza" in refusal(client, project, "versions/2")
    assert refit(project).summary.inputs.version == 4


def test_a_removed_parents_codes_take_its_place():
    expected = 'parent g = a, b\ndefine g: "All of it."\nnever n: w -> a, b\ntone a, b\n'
    assert without_parent(FAMILY, "p") == FAMILY.partition("parent")[0] + expected


def test_a_code_that_leaves_a_parent_moves_up():
    book = parsed(with_parent(FAMILY, "p", ParentForm("q", "", "G", ["c"])))
    assert book.parents == {"q": ("c",), "g": ("c", "a", "b")}
    assert book.toned == ("c",) and 'define g: "All of it."' in str(book)


def test_the_last_code_takes_the_options_with_it():
    text = "concept a: x\notherwise rest\nexactly_one\ntone\npraise: ace\n"
    assert parsed(without_code(text, "a")).statements == ()


def test_a_code_may_have_the_name_that_a_rule_was_given():
    book = parsed(with_code(RULES, None, CodeForm("bills", "invoice")))
    assert [x.name for x in book.claims[-2:]] == ["bills_rule", "bills"]


def test_a_renamed_parent_or_other_code_is_the_same_in_later_versions(project):
    family = RULES + "parent {} = {}\notherwise {}\n"
    for names in [("p", "food", "rest"), ("q", "food", "other"), ("q", "food, price", "other")]:
        project.versions.save(family.format(*names), len(project.versions.all) - 1, "", "Ada")
    then, now = project.versions.all[2], project.versions.current
    assert now.wider_names(then) == {"p": "q", "rest": "other"}


def test_a_renamed_parent_keeps_its_trend(empty, client):
    begin(client, empty, survey(120)[0], rules=f"{CONCEPTS}parent meal = food, price")
    add(client, empty, survey(120, 1)[0], "Feb")
    before = lines(client, "/results/waves", 'id="trend"')["meal"], empty.results.current.counts
    form = ParentForm("dinner", codes=["food", "price"])._asdict()
    assert edit(client, empty, "parent?name=meal", **form)
    done(empty, client.get("/"))
    assert lines(client, "/results/waves", 'id="trend"')["dinner"][0] == before[0][0]
    assert empty.results.current.counts["dinner"] == pytest.approx(before[1]["meal"], rel=0.1)
