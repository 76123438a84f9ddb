"""`regbayes ask`, from a run to a file that `fit` weighs."""

import subprocess
import sys
from pathlib import Path
from threading import Event

import pandas as pd
import pytest
from reviews import CONCEPTS, reviews
from stand_in import STALL, Raw, stand_in, true_codes

TEXTS, TRUTH = reviews(60)
TEXTS += [TEXTS[0].upper(), "", "=We parked behind the church"]
N_TEXTS = len({x.lower() for x in TEXTS if x})
FIT = "fit c.csv --rules c.rules --encoder none --out run"


@pytest.fixture
def server(cli):
    pd.DataFrame({"id": range(len(TEXTS)), "text": TEXTS}).to_csv("c.csv", index=False)
    Path("c.rules").write_text(CONCEPTS)
    cli(FIT)
    with stand_in() as server:
        server.ask = f"ask run c.csv --server {server.url} --model tiny --out m.csv"
        yield server


def written():
    return pd.read_csv("m.csv", index_col="id")


def test_each_text_is_asked_once_and_the_file_is_weighed(cli, server):
    cli(f"{server.ask} --n 10")
    chances = pd.read_csv("run/probabilities.csv", index_col="id")
    doubt = (chances * (1 - chances)).sum(axis=1)
    assert len(server.texts) == 10
    assert doubt[written().index].mean() > doubt.mean()
    assert "10 of them answered earlier" in cli(server.ask).output
    cli(server.ask)
    assert len(server.texts) == N_TEXTS
    table = written()
    assert table.codes[:60].tolist() == ["; ".join(TRUTH.columns[x == 1]) for x in TRUTH.values]
    assert table.codes[60:].to_dict() == {60: table.codes[0], 62: "none"}
    assert table.text[62].startswith("'=")
    cli(f"{FIT} --model-codes m.csv")
    assert set(pd.read_csv("run/reliability.csv").source) == {"tiny"}
    assert "--model-codes" in cli(f"{FIT} --hand-codes m.csv", 2).output


def test_hand_coded_rows_are_not_put_off(cli, server):
    """Their hand codes make them certain, but a sample must get labels as often as the rest."""
    TRUTH[:30].astype(int).to_csv("hand.csv", index_label="id")
    cli(f"{FIT} --hand-codes hand.csv")
    cli(f"{server.ask} --n 20")
    assert len(set(server.texts) & set(TEXTS[:30])) >= 6


def test_nonsense_is_left_out_and_asked_last_the_next_time(cli, server):
    server.answer = lambda x: "Bananas" if x == server.texts[0] else true_codes(x)
    assert "Left out 1 text" in cli(f"{server.ask} --n 5").output
    assert (hard := server.texts[0]) not in set(written().text)
    server.answer = true_codes
    cli(server.ask)
    assert server.texts[-1] == hard
    assert len(written()) == len(TEXTS) - 1


def test_what_was_answered_before_a_refusal_is_written(cli, server):
    server.answer = lambda x: true_codes(x) if len(server.texts) < 4 else Raw(429)
    assert "Run this again" in cli(server.ask, 2).output
    assert set(written().text) >= set(server.texts[:3])


def test_a_kill_loses_only_the_reply_that_was_under_way(cli, server):
    has_stalled = Event()
    server.answer = lambda x: true_codes(x) if len(server.texts) < 6 else has_stalled.set() or STALL
    with subprocess.Popen([sys.executable, "-m", "regbayes", *server.ask.split()]) as process:
        is_ready = has_stalled.wait(120)
        process.kill()
    assert is_ready
    with Path(".m.csv.asked").open("a") as journal:
        journal.write('\n["cut sh')
    server.answer = true_codes
    cli(server.ask)
    assert len(server.texts) == N_TEXTS + 1
    assert len(written()) == len(TEXTS) - 1


def test_no_file_of_worth_is_replaced(cli, server):
    cli(f"{server.ask} --n 2")
    assert "exists" in cli(server.ask.replace("tiny", "another"), 2).output
    assert "exists" in cli(server.ask.replace("m.csv", "c.csv"), 2).output
    Path("m.csv").write_text("My edits")
    assert "exists" in cli(server.ask, 2).output
    assert (Path("m.csv").read_text(), len(server.texts)) == ("My edits", 2)


def test_a_wide_files_answers_are_asked_by_the_studys_columns(cli, server):
    pd.DataFrame({"a": TEXTS[:30], "b": TEXTS[30:60]}).to_csv("c.csv", index=False)
    cli(fit := f"{FIT}-2 --question a --question b")
    cli(server.ask.replace(" run ", " run-2 "))
    assert written().text["1:b"] == TEXTS[30]
    cli(f"{fit} --model-codes m.csv")
