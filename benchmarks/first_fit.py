"""What a first fit with the encoder costs, beside encoding alone and beside SetFit.

Each is timed in a new process, on one thread and with no vector kept, from opening the model to
having every row's codes. Imports are not timed. Hand-coded rows are left out of the macro F1.
"""

import os
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from coding_sets import SURVEYS, load_survey
from common import arguments, cpu_timed, show
from sklearn.metrics import f1_score

from regbayes import Codebook, Coder
from regbayes.coding.passages import Passages
from regbayes.corpus.encoders import DEFAULT, open_encoder, opening
from regbayes.corpus.vocabulary import stop_words_of
from regbayes.corpus.words import can_carry_topic
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads

REVIEWS, SHORT_TEXTS = (
    ("oats_hotels", "oats_coursera"),
    ("concerns_survey", "anes_mip", "banking77"),
)


def apart(function, *args):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["REGBAYES_CACHE"] = folder
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(function, *args).result()


def macro_f1(task, codes, left_out):
    rest = np.setdiff1d(np.arange(len(task.texts)), left_out)
    truth, codes = task.truth.to_numpy()[rest], np.asarray(codes, int)[rest]
    return f1_score(truth, codes, average="macro", zero_division=0)


def as_if_used_before():
    """Build the encoder's graph, which is done once on a machine, and close it again."""
    open_encoder(DEFAULT)
    opening._open.cache_clear()


def ours(task, n_hand):
    warnings.simplefilter("ignore")
    as_if_used_before()
    (y, rows), codebook = task.hand_codes(n_hand), Codebook(task.codebook)
    model = Coder(codebook if task.name in SURVEYS else codebook.with_single(), n_jobs=1)
    (_, codes), seconds = cpu_timed(model.fit_code, task.texts, y)
    return seconds, macro_f1(task, codes.fillna(0), rows)


def encoding(task):
    """The seconds that it takes to open the model and encode the passages."""
    as_if_used_before()
    model = Coder(task.codebook, encoder=None)
    corpus = model.prepare(task.texts)
    stop_words = stop_words_of("en")
    is_content = np.array(
        [x not in stop_words and can_carry_topic(x) for x in corpus.tokens.lexicon]
    )
    passages = Passages.of(corpus, is_content[corpus.tokens.word]).texts()

    def encode(texts):
        return open_encoder(DEFAULT).encode(texts, Threads(), Progress(enabled=False))

    return cpu_timed(encode, passages)[1]


def beside_encoding(tasks):
    for task in tasks:
        alone, (seconds, f1) = apart(encoding, task), apart(ours, task, 0)
        yield {
            "set": task.name,
            "rows": len(task.texts),
            "CPU s": seconds,
            "passages alone": alone,
            "fit / passages": seconds / alone,
            "macro F1": f1,
        }


def setfit(task, n_hand):
    """Where rows have several codes, each code has a head in which both answers weigh alike."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    rows, is_single = task.hand_codes(n_hand)[1], task.name not in SURVEYS
    truth = task.truth.to_numpy()[rows]
    labels = (truth.argmax(axis=1) if is_single else truth).tolist()
    train = Dataset.from_dict({"text": task.rows(rows).texts, "label": labels})
    head = {"multi_target_strategy": "one-vs-rest", "head_params": {"class_weight": "balanced"}}

    def fit(folder):
        name = f"sentence-transformers/{DEFAULT}"
        model = SetFitModel.from_pretrained(name, device="cpu", **({} if is_single else head))
        model.model_body.max_seq_length = 128
        settings = TrainingArguments(
            folder, num_iterations=5, num_epochs=1, save_strategy="no", report_to="none"
        )
        Trainer(model, settings, train_dataset=train).train()
        found = model.predict(task.texts, as_numpy=True)
        return np.eye(truth.shape[1])[found] if is_single else found

    with tempfile.TemporaryDirectory() as folder:
        codes, seconds = cpu_timed(fit, folder)
    return seconds, macro_f1(task, codes, rows)


def beside_setfit(tasks, n_hand):
    peers = [apart(setfit, task, n_hand) for task in tasks]
    for task, (peer_seconds, peer_f1) in zip(tasks, peers, strict=True):
        seconds, f1 = apart(ours, task, n_hand)
        yield {
            "set": task.name,
            "rows": len(task.texts),
            "CPU s": seconds,
            "SetFit's": peer_seconds,
            "SetFit's / ours": peer_seconds / seconds,
            "macro F1": f1,
            "SetFit's F1": peer_f1,
        }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--setfit", action="store_true", help="compare with it, for some minutes")
    parser.add_argument("--hand-codes", type=int, default=150, help="beside SetFit")
    parser.add_argument("--sets", nargs="+")
    args = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    names = args.sets or (SHORT_TEXTS if args.setfit else REVIEWS)
    tasks = [load_survey(args.data, name) for name in names]
    if args.setfit:
        show(f"{args.hand_codes} hand codes", list(beside_setfit(tasks, args.hand_codes)))
    else:
        show("No hand codes", list(beside_encoding(tasks)))


if __name__ == "__main__":
    main()
