"""Waves join a run, and the published ones stay as they are."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import studies
from reviews import CONCEPTS
from studies import FLAGS, filled_in, survey, write_waves

from regbayes import RegBayesError, RegBayesWarning, Study

FIT = f"fit wave1.csv {FLAGS} --wave Jan --weights weight --by region --score score --out run"
CHANGED = CONCEPTS.replace(
    "concept ambience: atmosphere, music, decor, cozy", "concept noise: loud, noisy"
)
KILLED = """
import os, signal, sys
from regbayes.cli import main
def stop(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(stop)
main("add run wave2.csv --wave Feb".split())
"""


def read(name):
    return pd.read_csv(f"run/{name}.csv", dtype=str, keep_default_na=False)


def published(wave):
    """Every cell that a run's tables have for a wave."""
    names = ["codes", "probabilities", "evidence", "passages", "respondents"]
    tables = {x: read(x).query("wave == @wave", local_dict={"wave": wave}) for x in names}
    for name in ("prevalence", "respondent_prevalence"):
        table = read(name)
        tables[name] = table[(table.by == "wave") & (table.group == wave)]
    return {
        name: sorted(sorted((k, y) for k, y in row.items() if y) for row in x.to_dict("records"))
        for name, x in tables.items()
    }


def contents():
    return {x.name: x.read_bytes() for x in Path("run").glob("[!.]*") if x.is_file()}


def with_sample(cli, number, truth):
    cli(f"sample run wave{number}.csv --n 40 --seed 0 --out sheet{number}.csv")
    filled_in(f"sheet{number}.csv", truth)
    return f"--hand-codes sheet{number}.csv"


def test_the_first_wave_is_the_same_after_three_and_a_changed_codebook(cli):
    truths = write_waves()
    cli(FIT)
    cli(f"{FIT} {with_sample(cli, 1, truths[0])}")
    first = published("Jan")
    assert "uncorrected" in cli("add run wave2.csv --wave Feb").output
    assert published("Jan") == first
    measures = read("prevalence").query("by == 'wave'").groupby("group").measure.agg(set)
    assert dict(measures) == {"Jan": {"code", "corrected"}, "Feb": {"code"}}

    cli(f"add run wave2.csv --wave Feb {with_sample(cli, 2, truths[1])}")
    second, changes = published("Feb"), read("changes").query("by == 'wave'")
    assert set(changes.measure) == {"corrected"}
    Path("codes.rules").write_text(CHANGED)
    assert "has changed" in cli("add run wave3.csv --wave Mar").output
    assert (published("Jan"), published("Feb")) == (first, second)
    assert len(changes.merge(read("changes"))) == len(changes)
    codes = read("codes").groupby("wave")[["ambience", "noise"]].agg(lambda x: "1" in set(x))
    assert codes.to_numpy().tolist() == [[True, False], [True, False], [False, True]]
    assert not Path("run/moved.csv").exists()

    before = read("codes")
    assert "anew" in cli("add run --recode").output
    after, moved = read("codes"), read("moved")
    assert "ambience" not in after
    differs = (before.drop(columns=["id", "wave"]) == "1") != (
        after.reindex(columns=before.columns[2:]) == "1"
    )
    assert moved[["id", "wave"]].equals(
        before.loc[differs.any(axis=1), ["id", "wave"]].reset_index(drop=True)
    )
    assert moved.gained.str.contains("noise").any()
    by_code = read("prevalence").query("group == 'Jan'").groupby("name").measure.agg(set)
    assert (by_code.food, by_code.noise) == ({"code", "corrected"}, {"code"})  # nobody was asked


def test_a_wave_alone_and_among_others_has_the_same_corrected_shares():
    alone, among = (studies.study(n).respondent_prevalence.query("group == 'Jan'") for n in (1, 3))
    pd.testing.assert_frame_equal(
        alone.reset_index(drop=True), among.reset_index(drop=True), check_dtype=False
    )


def test_a_planted_rise_is_found_and_no_other():
    study, (table, _) = studies.study(n=400), survey(400, seed=5)
    table.loc[::3, "liked"] += ", far too expensive"
    changes = study.add(table, "Feb").respondent_changes.query("by == 'wave' and is_real")
    assert list(changes.name) == ["price"]
    assert changes.estimate.item() > 0


def test_a_saved_study_opens_with_the_same_tables(tmp_path):
    study = studies.study(3, rules=f"{CONCEPTS}parent meal = food, price\notherwise other\ntone\n")
    study.save(tmp_path)
    opened = Study.open(tmp_path)
    for name in (
        "codes",
        "respondents",
        "prevalence",
        "respondent_prevalence",
        "drivers",
        "banner",
    ):
        pd.testing.assert_frame_equal(getattr(opened, name), getattr(study, name))
    before = {x.name: x.read_bytes() for x in tmp_path.glob("*.csv")}
    opened.save(tmp_path)
    assert {x.name: x.read_bytes() for x in tmp_path.glob("*.csv")} == before


def test_no_wave_is_lost_by_a_slip(cli):
    write_waves()
    cli(FIT)
    cli("add run wave2.csv --wave Feb")
    before, opened = contents(), Study.open("run")
    assert "Jan, Feb" in cli(FIT, 2).output
    assert "--replace" in cli("add run wave3.csv --wave Feb", 2).output
    assert "has a wave Feb" in cli("add run wave3.csv --wave feb", 2).output
    survey()[0].drop(columns="region").to_csv("short.csv", index=False)
    assert "short.csv has no column 'region'" in cli("add run short.csv --wave Mar", 2).output
    assert contents() == before

    assert "just the answers of the wave Feb" in cli("add run wave2.csv --wave Mar").output
    cli("add run wave3.csv --wave Mar --replace")
    assert Study.open("run").respondents.liked.iloc[-1] == survey(150, 2)[0].liked.iloc[-1]
    with pytest.raises(RegBayesError, match="would drop"):
        opened.save("run")  # it was opened before March came


def test_a_later_file_may_spell_its_columns_otherwise_or_have_only_non_answers(cli):
    write_waves(1)
    cli(f"fit wave1.csv {FLAGS} --by region --score score --out run")
    table = survey(30)[0].assign(liked="N/A", disliked="no comment", extra="x")
    table.rename(columns=str.upper).to_csv("empty.csv", index=False)
    cli("add run empty.csv --wave Feb")
    rows = read("respondents")
    assert rows.wave.unique().tolist() == ["First wave", "Feb"]
    assert rows.region.ne("").all()
    assert "only blanks and non-answers" in Path("run/report.html").read_text()


def test_a_damaged_study_is_refused_by_name(cli):
    write_waves(2)
    cli(FIT)
    path = Path("run/study.regbayes")
    path.write_bytes(path.read_bytes()[:-50])
    assert "study.regbayes is damaged" in cli("add run wave2.csv --wave Feb", 2).output


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("name", ["study.regbayes", "regbayes-new.tmp"])
def test_a_kill_while_adding_leaves_the_run_as_it_was(cli, name):
    write_waves(2)
    cli(FIT)
    before = contents()
    assert subprocess.run([sys.executable, "-c", KILLED, name]).returncode == -signal.SIGKILL
    assert contents() == before
    cli("add run wave2.csv --wave Feb")
    assert Study.open("run").waves == ["Jan", "Feb"]


@pytest.mark.filterwarnings("ignore::regbayes.RegBayesWarning")
def test_drivers_allow_for_a_code_that_is_dropped_or_never_given(tmp_path):
    rules = "concept parking: car, parking\nparent outside = parking\ntone\n"
    study = studies.study(rules=CONCEPTS + rules).add(
        survey(seed=1)[0], "Feb", rules=CHANGED + rules
    )
    study.save(tmp_path)
    effects = study.drivers.set_index("code").effect
    assert effects.service == pytest.approx(-3, abs=0.5)
    assert "ambience" not in effects


def test_a_wave_that_is_added_again_with_nothing_new_does_not_move():
    study = studies.study(1, n=100).add(survey(100, 1)[0], "Feb", rules=CHANGED)
    before = study.codes
    assert study.add(survey(100)[0], "Jan").codes.equals(before)
    assert study.moved is None


def test_a_sorted_file_is_the_same_wave_and_keeps_its_hand_codes():
    study = studies.study(1, n=100)
    before = study.respondent_prevalence
    study.add(survey(100)[0].sort_values(["region", "weight"]), "Jan")
    pd.testing.assert_frame_equal(study.respondent_prevalence, before)
    with pytest.warns(RegBayesWarning, match=r"had hand codes for \d+ answers"):
        study.add(survey(100, 1)[0], "Jan", replace=True)


def test_a_question_that_a_wave_lacks_is_named_with_what_to_do(tmp_path):
    study, table = studies.study(1, n=100), survey(100, 1)[0]
    with pytest.raises(RegBayesError, match=r"no column 'disliked', 'weight'.*an empty column"):
        study.add(table.drop(columns=["disliked", "weight"]), "Feb")
    with pytest.raises(RegBayesError, match="needs a name"):
        study.add(table, None)
    rows = study.add(table.assign(disliked=""), "Feb").respondents.query("wave == 'Feb'")
    assert rows["disliked:food"].isna().all()
    assert rows.food.equals(rows["liked:food"])
    study.save(tmp_path)
    assert "The wave Feb has no answers to disliked" in (tmp_path / "report.html").read_text()


def test_a_moved_run_takes_a_csv_file_after_a_workbook(cli):
    write_waves(2, 60)
    survey(60)[0].to_excel("wave1.xlsx", sheet_name="Data", index=False)
    cli(f"fit wave1.xlsx --sheet Data {FLAGS} --wave Jan --out first")
    Path("archive").mkdir()
    Path("first").rename("archive/run")
    assert "name it with --rules" in cli("add archive/run wave2.csv --wave Feb").output
    assert Study.open("archive/run").waves == ["Jan", "Feb"]


def test_a_later_file_in_utf_8_is_not_read_in_the_first_ones_encoding(cli):
    write_waves(1, 60)
    table = survey(60)[0].assign(region="Łódź")
    for name in ("cp1250", "utf-8"):
        table.to_csv(f"{name}.csv", index=False, encoding=name)
    cli(f"fit cp1250.csv --encoding cp1250 {FLAGS} --wave Jan --out run")
    cli("add run utf-8.csv --wave Feb")
    cli("add run cp1250.csv --wave Mar")
    assert set(read("respondents").region) == {"Łódź"}


@pytest.mark.filterwarnings("ignore::regbayes.RegBayesWarning")
def test_a_wave_need_not_ask_for_the_score(tmp_path):
    study = studies.study(1, n=100, hand_codes=None, random_sample=False)
    before = study.drivers
    study.add(survey(100, 1)[0].assign(score=None), "Feb")
    pd.testing.assert_frame_equal(study.drivers, before)
    study.recode().save(tmp_path)
    assert set(study.moved_shares.wave) == {"Jan", "Feb"}


def test_a_long_files_later_wave_has_to_say_which_question_it_was():
    long = survey(60)[0].melt("id", studies.QUESTIONS, "question", "text")
    study = Study.fit(long, CONCEPTS, respondent="id", encoder=None)
    with pytest.raises(RegBayesError, match="no column 'question'"):
        study.add(long.rename(columns={"question": "item"}), "Feb")


def test_the_report_says_when_a_waves_weights_are_on_another_scale(tmp_path):
    table = survey(100)[0].assign(weight=lambda x: 100 * x.weight, liked="Good food")
    studies.study(1, n=100).add(table, "Feb").save(tmp_path)
    assert "Feb are about 100 times those of Jan" in (tmp_path / "report.html").read_text()


def test_waves_that_were_asked_other_questions_are_not_compared():
    study = (
        studies.study().add(survey(seed=1)[0], "Feb").add(survey(seed=2)[0].assign(liked=""), "Mar")
    )
    for changes in (study.changes, study.respondent_changes):
        assert set(changes.query("by == 'wave'").second) == {"Feb"}
