"""Codebooks as agencies and chat assistants write them: frames, records, totals and fences."""

import json

import pytest

from regbayes import Codebook
from regbayes.coding.descriptions import name_as_words
from regbayes.errors import RegBayesError
from regbayes.formats.codebook_file import read_codebook_file

pytestmark = pytest.mark.filterwarnings("ignore:.*(only a name|are read, and not)")
THEMES = {"Buses": "Routes and times.", "Parks": "Lawns and trees."}
TABLE = "Code,Label,Description\nA,Buses,Routes and times.\nB,Parks,Lawns and trees.\n"


def records(label, definition):
    return [{"topic_id": k[0], label: k, definition: x} for k, x in THEMES.items()]


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text))
        return read_codebook_file(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", [x | {"topic": "?"} for x in records("topic_label", "topic_description")]),
        ("a.json", records("themeName", "themeDescription")),
        ("a.json", {"question": "Why?", "themes": records("title", "description")}),
        ("a.json", {k[0]: {"label": k, "definition": x} for k, x in THEMES.items()}),
        ("a.json", f"Here it is:\n```json\n{json.dumps(records('name', 'definition'))}\n```\nOK?"),
        ("a.csv", TABLE),
        ("a.csv", f"{TABLE}Total,,\n"),
        ("a.csv", f"{TABLE}Total,,\n".replace("\n", ",checked\n")),
        ("a.csv", f"{TABLE},TOTAL,2 codes\n"),
        ("a.csv", f"```csv\n{TABLE}```\nShall I add more?\n"),
        ("a.md", "|Code|Label|Description|\n|---|---|---|\n" + TABLE.replace(",", "|")[23:]
            .replace("A|", "|A|").replace("B|", "|B|").replace(".", ".|")),
    ],
)  # fmt: skip
def test_themes_have_their_labels_and_definitions(read, name, text):
    assert {k: " ".join(x.definition) for k, x in read(name, text).items()} == THEMES


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "```\nBuses\nParks\n```\n"),
        ("a.txt", "```\rBuses\rParks\r```\r"),
        ("a.txt", "Buses\nParks\nTotal\n"),
        ("a.csv", "```csv\nCode\nBuses\nParks\n```\n"),
        ("a.csv", "Code\nBuses\nParks\nGrand Total\n"),
        ("a.yml", "```yaml\n- Buses\n- Parks\n```\n"),
        ("a.json", [{"theme": "Buses"}, {"theme": "Parks"}]),
        ("a.csv", "Buses,Parks\nbus,park\nroute,lawn\nstop,\nTotal,5\n"),
    ],
)
def test_a_fence_or_a_total_is_no_code(read, name, text):
    concepts = read(name, text)
    assert list(concepts) == ["Buses", "Parks"]
    assert "Total" not in concepts["Buses"].words


def test_total_with_words_is_a_code(read):
    assert list(read("a.csv", "concept,words\nShell,shell\nTotal,total\n")) == ["Shell", "Total"]


def test_numbered_codes_keep_their_numbers(read):
    frame = (
        "Code,Label,Keywords,Parent\n1,Travel,,\n11,Buses,bus,1\n11,,route,\n12,Cars,car,Travel\n"
    )
    concepts = read("a.csv", frame)
    assert list(concepts) == ["1 Travel", "11 Buses", "12 Cars"]
    assert concepts["11 Buses"].words == ["bus", "route"]
    assert concepts["11 Buses"].parents == concepts["12 Cars"].parents == ["1 Travel"]
    assert read("a.csv", "Code,Label\n011,Buses\n12,Cars\n")["011 Buses"].definition == ["Buses"]
    assert list(map(name_as_words, ["11 Buses", "1.2 Route 66", "C01"])) == [
        "Buses",
        "Route 66",
        "",
    ]


def test_records_in_python_and_records_with_unknown_keys(read):
    assert Codebook(records("label", "description")).definitions == THEMES
    with pytest.raises(RegBayesError, match="lists records with the keys"):
        read("a.json", records("thema", "was"))
