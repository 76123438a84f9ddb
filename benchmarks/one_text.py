"""`predict` on one text at a time, against the same texts in one batch.

Times are CPU milliseconds a text, on one thread. The model was fitted on other texts, and each way
starts with only the fit's vectors kept. `same` is the share of the texts that get the same codes.
"""

import json
import os
import shutil
import tempfile
import warnings
from pathlib import Path

import pandas as pd
from common import CODEBOOKS, arguments, cpu_timed, read_set, show

from regbayes import Coder


def compare(data, name, encoder, n_texts, folder):
    os.environ["REGBAYES_CACHE"] = f"{folder}/batch"
    Path(folder, "batch").mkdir(parents=True)
    texts = read_set(data, name).text.tolist()
    codebook = json.loads((CODEBOOKS / f"{name}.json").read_text("utf-8"))
    model = Coder(codebook, encoder, n_jobs=1).fit(texts[:500])
    for text in texts[:50]:  # loads the kernels
        model.predict([text])
    new = texts[500 : 500 + n_texts]
    shutil.copytree(f"{folder}/batch", f"{folder}/single")
    together, batch = cpu_timed(model.predict, new)
    os.environ["REGBAYES_CACHE"] = f"{folder}/single"
    apart, single = cpu_timed(lambda: [model.predict([text]) for text in new])
    same = (pd.concat(apart, ignore_index=True).fillna(-1) == together.fillna(-1)).all(axis=1)
    times = {"one at a time": 1000 * single / len(new), "batch": 1000 * batch / len(new)}
    return {"set": name, "encoder": encoder, **times, "ratio": single / batch, "same": same.mean()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="+", default=["nhs_fft", "concerns_survey"])
    parser.add_argument("--encoders", nargs="+", default=["auto", "none"])
    parser.add_argument("--texts", type=int, default=200)
    given = parser.parse_args()
    cases = [(name, encoder) for name in given.sets for encoder in given.encoders]
    with tempfile.TemporaryDirectory() as top:
        rows = [compare(given.data, *x, given.texts, f"{top}/{k}") for k, x in enumerate(cases)]
    show("CPU milliseconds a text", rows, 2)
