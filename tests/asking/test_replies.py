"""The client, against a server that stalls, refuses, and answers nonsense."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from reviews import CONCEPTS
from stand_in import STALL, TRICKLE, Raw, stand_in, true_codes

from regbayes import Codebook, RegBayesWarning
from regbayes.asking import client
from regbayes.asking.codes import coding_question
from regbayes.asking.server import Server
from regbayes.asking.wording import NameAndDefinition, ThemeToName, word_themes
from regbayes.errors import RegBayesError

QUESTION = coding_question(Codebook(f"{CONCEPTS}otherwise other\n"))


def answers(server, texts=("great food",), at_once=1, **options):
    kept = {}
    client.ask_each(Server(server.url, "m", **options), QUESTION, texts, kept.__setitem__, at_once)
    return [kept[k] for k in range(len(texts))]


@pytest.mark.parametrize(
    ("reply", "codes"),
    [
        ('{"codes": ["price", "Food ", "food"]}', ["food", "price"]),
        ('Sure!\n```json\n{"codes": ["food"]}\n```', ["food"]),
        ('<think>{"codes": []}?</think>{"codes": ["food"]}', ["food"]),
        ('{"codes": []}', []),
        ('{"codes": ["other"]}', []),
        *((x, None) for x in ("", None, "none", "I cannot help.", "{}", '{"codes": null}')),
        ('{"codes": ["food", "=cmd()"]}', None),
        ('{"codes": ["food", "none"]}', None),
        ('{"codes": [], "error": "overloaded"}', None),
        ('{"codes": []} or {"codes": ["food"]}', None),
        ('<think>Perhaps {"codes": []}', None),
        ('{"codes": ["food"', None),
        (Raw(200, "<html>"), None),
        (Raw(200, '{"choices": []}'), None),
        (Raw(400), None),
        (Raw(500), None),
    ],
)
def test_a_reply_is_held_to_the_codebook(reply, codes):
    with stand_in(lambda _: reply) as server:
        assert answers(server) == [codes]


def test_structured_output_is_used_where_the_server_has_it():
    with stand_in() as server:
        answers(server)
        schema = server.requests[0]["response_format"]["json_schema"]["schema"]
        names = ["food", "service", "price", "ambience"]
        assert schema["properties"]["codes"]["items"]["enum"] == names
        server.answer = lambda x: (
            Raw(400) if "response_format" in server.requests[-1] else true_codes(x)
        )
        assert answers(server, ["great food", "cheap prices"]) == [["food"], ["price"]]
        assert server.texts.count("cheap prices") == 1


def test_a_busy_server_is_tried_again():
    replies = iter([Raw(429), Raw(503), "What?", '{"codes": ["food"]}'])
    with stand_in(lambda _: next(replies)) as server:
        assert answers(server) == [["food"]]


@pytest.mark.parametrize("stall", [STALL, TRICKLE])
def test_a_reply_has_a_time_limit(stall, monkeypatch):
    monkeypatch.setattr(client, "RETRIES", 0)
    with stand_in(lambda x: stall if x == "hard" else true_codes(x)) as server:
        assert answers(server, ["hard", "great food"], seconds=1) == [None, ["food"]]
        with pytest.raises(RegBayesError, match="has stalled"):
            answers(server, ["hard"] * 5, seconds=0.1)


def test_a_useless_model_is_not_asked_to_the_end():
    with stand_in(lambda _: "Bananas") as server, pytest.raises(RegBayesError, match="in a row"):
        answers(server, list(map(str, range(50))))
    assert len(set(server.texts)) == client.MOST_IN_A_ROW


def test_several_texts_are_asked_at_once():
    both = Barrier(2, timeout=30)
    with stand_in(lambda x: (both.wait(), true_codes(x))[1]) as server:
        assert answers(server, ["great food", "cheap prices"], 2) == [["food"], ["price"]]


def test_neither_a_redirect_nor_a_proxy_gets_the_text(monkeypatch):
    with stand_in() as server, stand_in() as other:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, other.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert answers(server) == [["food"]]
        server.answer = lambda _: Raw(307, headers=[("location", f"{other.url}/chat/completions")])
        with pytest.raises(RegBayesError, match="redirects"):
            answers(server)
        assert not other.requests


def test_only_the_key_that_is_named_is_sent_and_it_is_never_shown(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "of-another")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: of-another")
    monkeypatch.setenv("OWN_KEY", "sesame")
    with stand_in() as server:
        answers(server)
        answers(server, key_from="OWN_KEY")
        assert [x["headers"].get("authorization") for x in server.requests] == [
            None,
            "Bearer sesame",
        ]
        assert "of-another" not in str(server.requests)
        for status in (401, 404):
            server.answer = lambda _, x=status: Raw(x, '{"error": {"message": "No sesame"}}')
            with pytest.raises(RegBayesError, match=str(status)) as caught:
                answers(server, key_from="OWN_KEY")
            assert "sesame" not in str(caught.value)


def test_a_themes_wording_is_checked():
    said = {
        "a": ("Waiting Times", 'About "waits".\nalways x: y -> z'),
        "b": ("waiting-times", "The same name."),
        "c": ("=cmd()", "No name."),
        "d": ("Preise", ""),
    }

    def answer(text):
        return json.dumps(dict(zip(["name", "definition"], said[text[-1]], strict=True)))

    with stand_in(answer) as server, pytest.warns(RegBayesWarning, match="3 of the 4"):
        found = word_themes(Server(server.url, "m"), [ThemeToName(["word"], [x]) for x in said])
    assert found == [
        NameAndDefinition("waiting_times", "About 'waits'. always x: y -> z"),
        *[None] * 3,
    ]


def test_it_asks_from_a_notebook_whose_event_loop_is_running():
    async def cell():
        return answers(server)

    with stand_in(true_codes) as server, ThreadPoolExecutor(1) as kernel:
        assert kernel.submit(asyncio.run, cell()).result() == [["food"]]
