"""What a small fit loads and compiles, and that each shortcut gives the same result."""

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

FIT_AND_TELL = """
import gc, json, sys
from regbayes.__main__ import run
try:
    run()
finally:
    from numba.core.dispatcher import Dispatcher
    gc.unfreeze()
    found = [x for x in gc.get_objects() if issubclass(type(x), Dispatcher)]
    found = [x for x in found if not x.targetoptions.get("no_cpython_wrapper")]  # no subroutines
    used = [x.__name__ for x in found if "regbayes" in x.py_func.__module__ for _ in x.signatures]
    with open("told.json", "w") as file:
        json.dump({"modules": list(sys.modules), "kernels": used}, file)
"""
UNUSED = {"sklearn", "scipy.stats", "snowballstemmer", "onnxruntime", "huggingface_hub", "flask"}


@pytest.fixture(scope="module")
def small_fit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    pd.DataFrame({"text": reviews(30)[0]}).to_csv(folder / "a.csv", index=False)
    (folder / "a.rules").write_text(CONCEPTS, "utf-8")
    command = ["fit", "a.csv", "--rules", "a.rules", "--encoder", "none", "--out", "out"]
    subprocess.run([sys.executable, "-c", FIT_AND_TELL, *command], cwd=folder, check=True)
    return json.loads((folder / "told.json").read_text("utf-8"))


def test_a_small_fit_imports_no_slow_library_that_it_does_not_use(small_fit):
    assert "scipy.sparse" in small_fit["modules"]
    assert not UNUSED & set(small_fit["modules"])


def test_a_small_fit_compiles_few_kernels_and_each_once(small_fit):
    used = small_fit["kernels"]
    assert "sweep_cells" in used
    assert len(used) == len(set(used)) <= 12, used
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
