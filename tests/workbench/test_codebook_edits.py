"""No way of saving leaves a codebook that cannot be fitted, or loses what refers to a code."""

import pytest
from projects import RULES, refit

from regbayes.workbench.editing import CodeForm, with_code, without_code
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


def post(client, project, path, **form):
    """Send a form, and return whether it made a version."""
    number = project.versions.current.number
    answer = client.post(f"/codebook{path}", data=form | {"version": number})
    assert answer.status_code in (303, 400)
    return project.versions.current.number > number


@pytest.mark.parametrize(
    ("before", "path", "form"),
    [
        ("", "/text", {"text": CONFLICT}),
        ("", "/text", {"text": f"{RULES}never b: bill -> price"}),
        ("", "/text", {"text": f"{RULES}concept Food: soup"}),
        ("", "/text", {"text": f'{RULES}rule r: forall d: meta(d, no) == "x" -> code(d, food)'}),
        ("always salads: salad -> food", "", {"limit": "at_most_one"}),
        (
            "parent meal = food\nnever salads: salad -> meal",
            "/parent?name=meal",
            {"name": "meal", "definition": "", "parent": "", "codes": ["food", "price"]},
        ),
        (
            "always salads: salad -> ambience\nnever no: bill -> service",
            "/code/merge?name=ambience",
            {"into": "service"},
        ),
    ],
)
def test_every_way_of_saving_refuses_what_a_fit_would(project, client, before, path, form):
    project.versions.save(RULES + before, 1, "Before", "Ada")
    assert not post(client, project, path, **form)


def test_stored_conflicts_are_mended_one_at_a_time_and_cannot_be_restored(project, client):
    project.versions.save(f"{CONFLICT}never slowly: slow -> price", 1, "Stored", "Ada")
    assert post(client, project, "/rule/delete?name=slowly")
    assert post(client, project, "/rule/delete?name=salads")
    assert not post(client, project, "/versions/2")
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
