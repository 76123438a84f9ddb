"""Tone from Python, against planted truth."""

import numpy as np
import pandas as pd
import pytest
from toned import CONCEPTS, RULES, comments, share_right, typed

from regbayes import Codebook, Coder, LogicLDA, RegBayesError, RegBayesWarning, RuleError, load
from regbayes.logic.printer import show_statement

pytestmark = pytest.mark.filterwarnings("ignore::regbayes.errors.RuleWarning")

FRAME, TRUTH = comments(200)
JARGON = {"praise": ["was zorp", "was quite fleen"], "complaint": ["was blick", "was quite grup"]}


@pytest.fixture(scope="module")
def model():
    return Coder(RULES, None).fit(FRAME)


def tones_of(model, text):
    return model.tones([text]).iloc[0].dropna().to_dict()


def test_each_code_takes_the_tone_of_its_own_clause(model):
    new, truth = comments(200, seed=1)
    assert share_right(model.tones(new), truth) > 0.95
    assert model.tones(new).notna().equals(model.predict(new).astype(bool))


@pytest.mark.parametrize(
    ("text", "tone", "cue"),
    [
        ("The soup was delicious", "praise", "delicious"),
        ("The soup wasn't very tasty", "complaint", "wasn't very tasty"),
        ("The soup is never disappointing", "praise", "never disappointing"),
        ("The soup was fresh but bland", "complaint", "bland"),
        ("The soup was cold but delicious", "praise", "delicious"),
        ("The soup could not have been better", "praise", "could not have been better"),
        ("Hot soup would be nice", "complaint", "would be"),
        ("The soup never came", "complaint", "never came"),
        ("Change the soup", "complaint", "Change"),
        ("Delicious soup, dreadful parking", "praise", "Delicious"),
    ],
)
def test_the_rules_and_the_reason(model, text, tone, cue):
    line = model.explain([text]).set_index("code").loc["food"]
    assert (line.tone, line.tone_why) == (tone, f"It says “{cue}”.")


def test_a_plain_statement_and_a_blank(model):
    assert tones_of(model, "We had soup") == {"food": "neutral"}
    assert model.tones(["", "  "]).isna().all(axis=None)


def test_the_codebooks_own_words():
    own = """
        praise: wicked
        praise price: cheap
        complaint food: cheap, "on the turn"
        neutral: cold
        words negation = nae
    """
    model = Coder(RULES + own.replace("        ", ""), None).fit(FRAME)
    assert tones_of(model, "A wicked waiter") == {"staff": "praise"}
    assert tones_of(model, "Cheap pasta. Cheap price.") == {"food": "complaint", "price": "praise"}
    assert tones_of(model, "Soup on the turn") == {"food": "complaint"}
    assert tones_of(model, "Cold soup") == {"food": "neutral"}
    assert tones_of(model, "Soup nae tasty") == {"food": "complaint"}


def test_hand_tones_teach_words_that_no_list_has():
    (frame, truth), (new, new_truth) = comments(200, JARGON), comments(100, JARGON, seed=1)
    y = [typed(truth.iloc[k]) if k < 80 else None for k in range(200)]
    assert share_right(Coder(RULES, None).fit(frame).tones(new), new_truth) < 0.1
    assert share_right((taught := Coder(RULES, None).fit(frame, y)).tones(new), new_truth) > 0.9
    columns = truth.astype(object).fillna(0)[:80].reindex(truth.index)
    assert Coder(RULES, None).fit(frame, columns).tones(new).equals(taught.tones(new))


def test_agreement_with_hand_tones_is_out_of_sample():
    """Random tones for rows that each have a word of their own can be learned only by heart."""
    random = np.random.default_rng(0)
    texts = [f"soup {a}{b}x {a}{b}x" for a in "bcdfghjk" for b in "aeiou"]
    y = [f"food: {x}" for x in random.choice(["praise", "complaint"], len(texts))]
    tone = Coder(RULES, None).fit([*texts, *FRAME.text], y + [None] * 200).fit_.tone
    assert tone.n_hand == 40
    assert tone.n_hand_right < 30


def letters(texts):
    return [[text.count(x) + 0.1 for x in "aeiolnrstw"] for text in texts]


@pytest.mark.parametrize("options", [{}, {"encoder": letters}, {"paragraphs": True, "stem": True}])
def test_a_row_is_alike_in_any_batch_and_after_saving(options, tmp_path):
    frame = FRAME.assign(text=FRAME.text.str.replace(". Then ", ".\n\n"))
    y = [typed(TRUTH.iloc[k]) if k < 20 else None for k in range(200)]
    model = Coder(RULES, **{"encoder": None, **options}).fit(frame, y)
    assert share_right(model.tones(frame), TRUTH) > 0.9
    model.save(tmp_path / "m")
    saved = load(tmp_path / "m").set_params(encoder=options.get("encoder"))
    alone = pd.concat([saved.explain(frame[k : k + 1]) for k in range(20, 35)], ignore_index=True)
    pd.testing.assert_frame_equal(alone, model.explain(frame[20:35]).reset_index(drop=True))


def test_no_cue_reaches_into_the_next_row(model):
    texts = ["Soup, superb", "Superb soup", "Soup, or not", "tasty soup but", "rude waiter"]
    alone = pd.concat(model.explain([text]) for text in texts)
    assert model.explain(texts).tone_why.tolist() == alone.tone_why.tolist()


def test_a_few_corrections_leave_the_other_rows_alone():
    y = [typed(TRUTH.iloc[k].map({"praise": "neutral", "complaint": "neutral"})) for k in range(4)]
    assert share_right(Coder(RULES, None).fit(FRAME, y + [None] * 196).tones(FRAME), TRUTH) > 0.9


def test_tone_changes_no_code_and_is_off_unless_asked_for(model):
    plain = Coder(CONCEPTS, None).fit(FRAME)
    assert plain.explain(FRAME).equals(model.explain(FRAME).drop(columns=["tone", "tone_why"]))
    with pytest.raises(RegBayesError, match="Add the line 'tone'"):
        plain.tones(FRAME)


def test_named_codes_and_parents():
    rules = f"{CONCEPTS}parent visit = food, staff\ntone visit"
    model = LogicLDA(rules=rules, random_state=0).fit(FRAME)
    assert share_right(model.tones(FRAME), TRUTH[["food", "staff"]]) > 0.95


def test_text_that_the_words_do_not_cover():
    with pytest.warns(RegBayesWarning, match="are English, and this text is in 'de'"):
        Coder(RULES, None, language="de").fit(FRAME)
    counts = np.random.default_rng(0).poisson(1, (30, 3))
    with pytest.raises(RegBayesError, match="count matrix"):
        Coder(RULES, None, robust=False).fit(counts, vocabulary=["food", "staff", "price"])


def test_the_keywords_are_still_names():
    old = """
        concept tone: tone, praise, neutral
        concept praise: complaint
        topics complaint, neutral
        words tone = neutral
        at_most_one neutral: tone, praise
        seed complaint: $tone -> neutral
    """
    assert Codebook(old).toned == ()
    assert Codebook(old.rstrip(" ") + "        tone tone").toned == ("tone",)


def test_statements_print_as_they_parse():
    codebook = Codebook(f'{RULES}tone food\npraise: a*, "b c"\ncomplaint food, price: d')
    assert Codebook(list(map(show_statement, codebook.statements))) == codebook


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("tone fod", "Line 4, column 6: There is no code 'fod'. Did you mean 'food'"),
        ("tone: food", "It stands alone, for all concepts, or lists some"),
        ("praise: yum", "Line 4, column 1: These words need tone to be on"),
        ("tone food\npraise price: low", "'price' has no tone"),
        ("otherwise other\ntone other", "has no tone"),
        ("tone\npraise: $gone", "no word list 'gone'"),
    ],
)
def test_mistakes(lines, message):
    with pytest.raises(RuleError, match=message):
        Codebook(CONCEPTS + lines)


def test_tables_and_mappings_switch_tone_on():
    table = pd.DataFrame({"concept": ["a", "b", "c"], "words": "x", "Tone": ["Yes", "no", None]})
    mapping = {"a": {"words": ["x"], "tone": True}, "b": {"words": "x", "tone": "no"}, "c": ["x"]}
    assert Codebook(table) == Codebook(mapping)
    assert Codebook(table).toned == ("a",)
    assert Codebook({"voice": {"tone": "yes", "pace": "fast"}}).topics[0] == "voice.tone"
    with pytest.warns(RegBayesWarning, match="and not Tone"):
        assert Codebook(table.assign(Tone="angry")).toned == ()
