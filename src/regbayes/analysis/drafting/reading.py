"""Read a corpus for drafting, with a model's language, stop words and encoder."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain

from regbayes.analysis.drafting.material import DraftingCorpus, Encode
from regbayes.coding.encoding import choose_encoder
from regbayes.constraints.matching import Matcher
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.vocabulary import choose_language, normal_forms, stop_words_of
from regbayes.estimators.base import TopicModel
from regbayes.logic.codebook import Codebook
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.topics.settings import read_stop_words


def read_material(model: TopicModel, corpus: PreparedCorpus) -> DraftingCorpus:
    """Read a corpus for drafting, less the words that the rules `ignore`. No fit is needed."""
    tokens = corpus.tokens
    language = choose_language(model.language, tokens)
    stop_words = stop_words_of(language) | normal_forms(read_stop_words(model.stop_words))
    found = Matcher(tokens).positions(list(chain(*Codebook(model.rules).ignored)))
    ignored = {tokens.lexicon[x] for x in set(tokens.word[found].tolist())}
    # Only a part of a large corpus is encoded, so its size is no reason to do without an encoder.
    encoder, _ = choose_encoder(model.encoder, tokens, language, corpus.row_lengths[:0])
    with encoding(model, encoder, model.verbose) as encode:
        return DraftingCorpus.of(corpus, stop_words, encode, ignored)


@contextmanager
def encoding(model: TopicModel, encoder: Encoder | None, verbose: bool) -> Iterator[Encode | None]:
    with parameters.threads(model.n_jobs) as threads, Progress(verbose) as progress:
        yield (
            None if encoder is None else partial(encoder.encode, threads=threads, progress=progress)
        )
