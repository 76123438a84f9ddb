"""What a command loads and compiles for a small input, and that its shortcuts change nothing."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from corpora import RULES, fit, planted, two_themes
from reviews import CONCEPTS, coder, reviews
from scipy.optimize import brentq
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

import regbayes
from regbayes.corpus import english
from regbayes.estimators.logic_model import LogicModel
from regbayes.inference import kernels
from regbayes.runtime import jit
from regbayes.screening.support import _rates

RUN_AND_TELL = """
import gc, json, sys
from regbayes.__main__ import run
try:
    run()
finally:
    modules = [name for name, x in sys.modules.items() if "Lazy" not in type(x).__name__]
    gc.unfreeze()
    found = [x for x in gc.get_objects() if type(x).__name__ == "CPUDispatcher"]
    found = [x for x in found if not x.targetoptions.get("no_cpython_wrapper")]  # no subroutines
    used = [x.__name__ for x in found if "regbayes" in x.py_func.__module__ for _ in x.signatures]
    with open("told.json", "w") as file:
        json.dump({"modules": modules, "kernels": used}, file)
"""
NEVER = {"sklearn", "scipy.stats", "scipy.optimize", "numpy.f2py", "snowballstemmer", "flask"}
NEVER |= {"chardet"}  # for UTF-8
ENCODING = {"onnxruntime", "huggingface_hub"}
FITTING = {"regbayes.coding.driver", "regbayes.topics.driver", "asyncio", "filelock", "joblib"}
FITTING |= {"psutil"}
REPORTING = {"jinja2", "scipy.cluster", "regbayes.analysis.drafting", "rich.progress"}
NOT_FOR_APPLY = NEVER | FITTING | REPORTING | {"regbayes.study", "openpyxl", "rich", "scipy.linalg"}
NOT_FOR_APPLY |= {"numba.np.arrayobj"}  # which a kernel loads if it makes arrays
FIT = "fit a.csv --rules a.rules"


def run(folder, command):
    subprocess.run([sys.executable, "-c", RUN_AND_TELL, *command.split()], cwd=folder, check=True)
    told = json.loads((folder / "told.json").read_text("utf-8"))
    assert "pandas" in told["modules"]
    return told | {"modules": set(told["modules"])}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, texts = tmp_path_factory.mktemp("small"), pd.DataFrame({"text": reviews(30)[0]})
    texts.loc[0, "text"] += " Café."
    texts.to_csv(folder / "a.csv", index=False)
    texts[:1].to_csv(folder / "one.csv", index=False)
    (folder / "a.rules").write_text(CONCEPTS, "utf-8")
    return folder


@pytest.fixture(scope="module")
def small_fit(folder):
    return run(folder, f"{FIT} --encoder none --out words")


def test_a_small_fit_imports_no_slow_library_that_it_does_not_use(small_fit):
    assert not (NEVER | ENCODING | {"scipy.cluster"}) & small_fit["modules"]


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("apply words one.csv --out one-row.csv", NOT_FOR_APPLY),
        ("sample words a.csv --n 5 --out sheet.csv", NEVER | REPORTING),
        ("export words --out codes.qdc", NEVER | FITTING | REPORTING),
        ("export a.rules --out rules.qdc", NEVER | FITTING | REPORTING | {"numba"}),
        ("export words/codes.csv --out codes.xlsx", NEVER | FITTING | REPORTING | {"numba"}),
    ],
)
def test_a_command_imports_nothing_slow_that_it_does_not_use(folder, small_fit, command, unused):
    assert not (unused | ENCODING) & run(folder, command)["modules"]


def test_applying_an_encoder_that_is_on_disk_imports_no_means_to_download_or_build_it(folder):
    run(folder, f"{FIT} --out encoded")
    modules = run(folder, "apply encoded one.csv --out encoded.csv")["modules"]
    assert "onnxruntime" in modules
    assert not (NOT_FOR_APPLY | {"huggingface_hub.file_download", "onnx", "torch"}) & modules


def test_what_is_put_off_at_the_start_works_once_it_is_used():
    script = "from regbayes.cli.loading import loading\nwith loading(): import scipy.sparse\n"
    script += "from numpy.testing import assert_equal\nassert_equal(1, 2)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Items are not equal" in done.stderr


def test_a_small_fit_compiles_few_kernels_and_each_once(small_fit):
    used = small_fit["kernels"]
    assert "sweep_cells" in used
    assert len(used) == len(set(used)) <= 13, used
    assert not {"solve", "evaluate_groundings", "blank_binary"} & set(used)


def test_kernels_give_the_same_bits_as_python_and_compiled(monkeypatch):
    texts = [*reviews(40)[0], "see " + "QUJDREVGR0g0NTY3ODkwSUpLTE1OT1BR " * 9]
    first, second, *_ = (str(x.name) for x in regbayes.Codebook(CONCEPTS).concepts)
    rules = f"{CONCEPTS}\nparent both = {first}, {second}\notherwise other\n"
    rules += f"rule: forall d: code(d, {first}) -> not code(d, {second}) @ = 0.8\n"
    rules += (
        f"rule: forall i, j: within(i, j, 1) and topic(i, {first}) -> topic(j, {first}) @ = 0.7"
    )
    found = []
    for limit in (np.inf, 0):
        monkeypatch.setattr(jit, "MICROSECONDS_IN_PYTHON", limit)
        model = coder(texts, rules)
        assert model.prepare(texts).tokens.n_binary == 1
        found.append((model.components_, model.predict_proba(texts[:-1]).to_numpy(float)))
    for in_python, compiled in zip(*found, strict=True):
        np.testing.assert_array_equal(in_python, compiled)


def test_a_kernel_is_compiled_once_its_calls_add_up(monkeypatch):
    monkeypatch.setattr(jit, "MICROSECONDS_IN_PYTHON", 10)
    monkeypatch.setattr(jit, "jit", lambda _: lambda _: "compiled")
    kernel = jit.jit_when_needed(float)(lambda _: "python")
    assert [kernel(x) for x in (4, 4, 4, 1)] == ["python", "python", "compiled", "compiled"]


@pytest.mark.parametrize("n_topics", [5, 20])
def test_the_unrolled_sweep_gives_the_same_bits(monkeypatch, n_topics):
    counts = planted()[0]
    looped = fit(counts, None, n_topics).components_
    monkeypatch.setattr(kernels, "_FEWEST_UNROLLED", 0)
    np.testing.assert_array_equal(fit(counts, None, n_topics).components_, looped)
    assert -(-n_topics // 8) in {len(x[-1]) for x in kernels.sweep_cells.signatures}


def test_the_model_without_scikit_learn_saves_the_same_file_as_the_estimator(tmp_path):
    for kind in (LogicModel, regbayes.LogicLDA):
        kind(rules=RULES, random_state=0).fit(two_themes()).save(tmp_path / kind.__name__)
    assert (tmp_path / "LogicModel").read_bytes() == (tmp_path / "LogicLDA").read_bytes()


def test_the_english_stop_words_are_those_of_scikit_learn_but_for_a_few():
    content = {"bill", "cry", "fire", "interest", "mill", "mine", "system", "thick", "thin"}
    added = {"did", "does", "doing", "just", "shall"}
    assert ENGLISH_STOP_WORDS - content | added == english.STOP_WORDS


def test_newtons_rates_are_the_roots_that_scipy_finds():
    size, n_documents = np.array([1, 7, 40, 90_000]), np.array([3, 500, 20_000, 1])
    frequencies = [1, 2, 300, 20_000, 20_503, 20_504]

    def excess(rate, frequency):
        return -n_documents @ np.expm1(-rate * size) - min(frequency, 20_504 - 1e-6)

    roots = [brentq(excess, 0, 100, args=(x,)) for x in frequencies]
    found = _rates(frequencies, size, n_documents)
    np.testing.assert_allclose(np.expm1(-found), np.expm1(-np.array(roots)), rtol=1e-6)
