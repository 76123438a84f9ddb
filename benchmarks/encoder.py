"""The built-in encoders' speed beside other libraries on the same models, and their cache's.

python benchmarks/encoder.py --data DIR
"""

import os
import re
import tempfile
import time
from pathlib import Path

import numpy as np
from common import arguments, cpu_timed, read_set, show, timed

from regbayes.corpus.encoders import DEFAULT, MULTILINGUAL, open_encoder, opening
from regbayes.corpus.encoders.cache import VectorCache
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads

FULL = "sentence-transformers, float32"
N_A_BLOCK, N_A_PARTITION = 4000, 50_000  # short texts in one write, and in one call


def ours(encoder, n_threads):
    def encode(texts):
        with Threads(n_threads) as threads:
            return encoder.encode(texts, threads, Progress(enabled=False))

    return encode


def kinds_of_text(data):
    """Words, clauses, and short and long texts, of which no library cuts any off."""
    reviews = read_set(data, "oats_hotels").text
    clauses = reviews.map(lambda text: re.split("[.,;!?]", text)).explode().str.strip()
    return {
        "words": reviews.str.lower().str.findall("[a-z]+").explode().dropna(),
        "passages": clauses[clauses.str.count(" ") >= 3],
        "questions": read_set(data, "banking77").text,
        "reviews": reviews[reviews.str.count(" ").between(60, 90)],
    }


def peers(model, n_threads):
    """Each with 128 tokens and batches of 32 texts of like length."""
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(n_threads)
    transformer = SentenceTransformer(f"sentence-transformers/{model}", device="cpu")
    transformer.max_seq_length = 128
    found = {FULL: lambda texts: transformer.encode(texts, normalize_embeddings=True)}
    if model == DEFAULT:
        found["fastembed, float32"] = fastembed("onnx/model.onnx", n_threads)
        found["fastembed, int8"] = fastembed("onnx/model_quantized.onnx", n_threads)
    return found


def fastembed(file, n_threads):
    """Its own copy of the model is in float32. Here it is given Xenova's, in both forms."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name, source = f"{DEFAULT}/{file}", ModelSource(hf=f"Xenova/{DEFAULT}")
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, 384, file)
    embedding = TextEmbedding(name, threads=n_threads)
    embedding.model.tokenizer.enable_truncation(128)
    embedding.model.tokenizer.enable_padding()  # to the batch's longest, and not always to 128

    def fast(texts):
        order = np.argsort([len(text) for text in texts])
        vectors = list(embedding.embed([texts[k] for k in order], batch_size=32))
        return np.array(vectors)[np.argsort(order)]

    return fast


def race(contenders, texts, rounds):
    """The contenders take turns, and each one's best round counts."""
    wall, cpu, vectors = ({name: [] for name in contenders} for _ in range(3))
    for _ in range(rounds):
        for name, encode in contenders.items():
            start = time.process_time()
            vectors[name], seconds = timed(encode, texts)
            wall[name].append(seconds)
            cpu[name].append(time.process_time() - start)
    for name in contenders:
        cosines = (vectors[name] * vectors[FULL]).sum(axis=1)
        yield {
            "library": name,
            "texts/s": round(len(texts) / min(wall[name])),
            "texts/CPU s": round(len(texts) / min(cpu[name])),
            "CPU time / ours": min(cpu[name]) / min(cpu["regbayes"]),
            "mean cosine to float32": cosines.mean(),
            "least cosine": cosines.min(),
        }


def cache_costs(encoder, n_texts):
    """Fill a cache with random vectors, as `encode` would, and time that and `encode` on them."""
    texts = [f"Comment {k}: the parcel came late, and nobody answered." for k in range(n_texts)]
    vectors = np.random.default_rng(0).random((N_A_BLOCK, 384), np.float32)
    encode, writing, reading = ours(encoder, 1), 0, 0
    encoding = cpu_timed(encode, texts[:1000])[1] * n_texts / 1000
    with tempfile.TemporaryDirectory() as folder:
        os.environ["REGBAYES_CACHE"] = folder
        cache = VectorCache(encoder.checksum, opening.open_model(encoder.name).runtime)
        for start in range(0, n_texts, N_A_BLOCK):
            block = texts[start : start + N_A_BLOCK]
            writing += cpu_timed(cache.write, block, vectors[: len(block)])[1]
        for start in range(0, n_texts, N_A_PARTITION):
            found, seconds = cpu_timed(encode, texts[start : start + N_A_PARTITION])
            assert np.array_equal(found[0], vectors[start % N_A_BLOCK])
            reading += seconds
        size = sum(path.stat().st_size for path in Path(folder).rglob("*.sqlite"))
    return {
        "vectors": n_texts,
        "writing, CPU s": writing,
        "reading, CPU s": reading,
        "writing / encoding": writing / encoding,
        "reading / encoding": reading / encoding,
        "MB": size / 1e6,
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--words", type=int, default=5000, help="in the texts of each kind")
    parser.add_argument("--cached", type=int, default=100_000, help="vectors to write and read")
    parser.add_argument("--model", default=DEFAULT, choices=(DEFAULT, MULTILINGUAL))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    os.environ.update(REGBAYES_CACHE="off", TOKENIZERS_PARALLELISM="false")
    encoder = open_encoder(args.model)  # first, so that the peers too run without telemetry
    contenders = {"regbayes": ours(encoder, args.threads), **peers(args.model, args.threads)}
    for kind, texts in kinds_of_text(args.data).items():
        texts = texts.drop_duplicates().sample(frac=1, random_state=0)
        texts = texts[(texts.str.split().str.len() + 2).cumsum() <= args.words]
        words = texts.str.split().str.len().mean()
        title = f"{len(texts)} {kind} of {words:.0f} words, {args.threads} thread(s)"
        show(title, list(race(contenders, texts.tolist(), args.rounds)))
    show("The cache", [cache_costs(encoder, args.cached)])


if __name__ == "__main__":
    main()
