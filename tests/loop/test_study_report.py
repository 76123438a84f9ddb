"""What is said of studies of every shape, in the client's copy and in the terminal."""

import re

import pytest
from reviews import CONCEPTS
from studies import QUESTIONS, study, survey

from regbayes import Study
from regbayes.report.study_findings import findings_of
from regbayes.report.summaries import Line, of_study
from regbayes.store.run_folder import STUDY
from regbayes.study.storage import load_study

TABLE = survey(80)[0]
LONG = TABLE.melt(["id", "region", "score"], QUESTIONS, "question", "text")
SHAPES = {
    "a title alone": (TABLE, {"text": "liked"}, []),
    "one question": (TABLE, {"questions": "liked", "by": "region"}, ["tables"]),
    "answers with a score": (TABLE, {"text": "liked", "score": "score"}, ["drivers"]),
    "a long file": (LONG, {"respondent": "id", "wave": "1"}, ["questions", "tables"]),
    "three respondents": (TABLE[:3], {"questions": QUESTIONS, "score": "score"}, ["drivers"]),
}


def coded(found, folder):
    found.save(folder)
    return load_study(folder / STUDY)


@pytest.mark.filterwarnings("ignore::regbayes.RegBayesWarning")
@pytest.mark.parametrize("shape", SHAPES)
def test_the_page_has_the_sections_that_the_study_has_figures_for(shape, tmp_path):
    table, options, expected = SHAPES[shape]
    rules = CONCEPTS + "parent meal = food, price\notherwise other\n"
    blocks = list(of_study(coded(Study.fit(table, rules, encoder=None, **options), tmp_path)))
    sections = re.findall(r'<section id="(\w+)"', (tmp_path / "report.html").read_text("utf-8"))
    assert {"findings", *expected, "codes", "documents", "method"} <= set(sections)
    assert "trends" not in sections and ("drivers" in sections) == ("score" in options)
    names = [row[0].strip() for row in blocks[1].rows]
    assert (names[0] == "meal" or len(table) == 3) and names[-1] == "other"


def test_each_wave_has_its_own_best_figure(tmp_path):
    first, later = (findings_of(coded(study(n), tmp_path / str(n))) for n in (1, 3))
    before = {x.name: x.share for x in first.codes}
    for code in later.codes:
        assert [x.is_corrected for x in code.by_wave.figures] == [True, False, True]
        assert code.by_wave.figures[0] == pytest.approx(before[code.name]._replace(group="Jan"))


def test_the_terminal_tells_of_the_latest_wave_and_the_drivers(tmp_path):
    table = survey(seed=1)[0]
    table["disliked"] += ", far too expensive"
    found = coded(study().add(table, "Feb"), tmp_path)
    blocks = list(of_study(found))
    shares, effects = (x.rows for x in blocks if not isinstance(x, Line))
    said = "\n".join(x.text for x in blocks if isinstance(x, Line))
    assert shares[0][:2] == ["price", "100.0%"] and "respondents in Feb, of 200" in said
    assert re.search(r"price rose from Jan to Feb, .* This is uncorrected", said)
    assert effects[0][0] == "service" and float(effects[0][1]) == pytest.approx(-3, abs=0.4)


@pytest.mark.filterwarnings("ignore::regbayes.RegBayesWarning")
def test_a_wave_of_blanks_and_non_answers_has_no_figures(tmp_path):
    found = coded(study().add(TABLE.assign(liked="n/a", disliked=""), "Feb"), tmp_path)
    assert all([y.group for y in x.by_wave.figures] == ["Jan"] for x in findings_of(found).codes)
    assert "The wave Feb has only blanks" in (tmp_path / "report.html").read_text("utf-8")
    assert any("only blanks" in x.text for x in of_study(found) if isinstance(x, Line))
