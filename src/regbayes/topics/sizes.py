"""How large a fit's arrays may be. One that is too large is refused before it starts."""

from __future__ import annotations

from typing import NamedTuple

from regbayes.errors import RegBayesError
from regbayes.inference.state import PsiForm
from regbayes.runtime.lanes import padded
from regbayes.topics.room import check_room

MAX_TOPIC_WORDS = 250_000_000
"""Topics times words. In a saved model that table alone is then 2 GB."""
_BYTES_PER_TOPIC_WORD = 28
_BYTES_PER_DOCUMENT_TOPIC = 8
_TOPICS_IN_BYTES = range(33, 1001)  # with more, the shares that round to 0 would add up
_SMALL_PSI, _LARGE_PSI = 2e8, 2e9  # bytes
_BYTES_FOR_LEADING = 49
_FEWEST_FOR_LEADING = 99  # topics; with fewer, that form would not halve psi
_SHARD_CELLS = 4_000_000  # documents times topics
_MOST_DOCUMENTS, _MOST_WITH_VECTORS = 50_000, 12_000
PART_TOKENS = 2_000_000
RESIDUAL_WEIGHTS = 10_000_000
"""Terms times tasks, in MedLDA's residual. Past that, the rarest terms are left out."""
RESIDUAL_RUN_TOKENS = 500_000


class PartSize(NamedTuple):
    tokens: int
    """Stop words included."""
    rows: int


def psi_form(n_topics: int, n_tokens: float) -> PsiForm:
    """Choose how to keep psi. Bytes cost a little time, and leading topics a little perplexity."""
    if n_topics < _TOPICS_IN_BYTES.start or psi_bytes(n_topics, n_tokens, "floats") < _SMALL_PSI:
        return "floats"
    form: PsiForm = "bytes" if n_topics in _TOPICS_IN_BYTES else "floats"
    is_large = psi_bytes(n_topics, n_tokens, form) > _LARGE_PSI
    return "leading" if is_large and n_topics >= _FEWEST_FOR_LEADING else form


def psi_bytes(n_topics: int, n_tokens: float, form: PsiForm) -> int:
    each = {
        "floats": 4 * padded(n_topics),
        "bytes": padded(n_topics),
        "leading": _BYTES_FOR_LEADING,
    }
    return int(n_tokens * each[form])


def n_shards(n_topics: int, n_documents: int) -> int:
    """Choose the number of shards, which bounds a sweep's temporary copies of document counts."""
    n_full = n_documents * n_topics // _SHARD_CELLS
    return n_full + 1 if n_full > 1 else 1


def part_size(n_topics: int) -> PartSize:
    """Choose the size of a streamed corpus's parts: about half a gigabyte, even if psi is dense."""
    return PartSize(PART_TOKENS * 100 // max(n_topics, 100), 5_000_000 // max(n_topics, 50))


def batch_size(n_topics: int) -> PartSize:
    """Choose how many rows to code at a time. Their tables take more room than their topics."""
    return PartSize(*(x // 3 for x in part_size(n_topics)))


def most_teaching_documents(has_vectors: bool) -> int:
    """Return the most documents that the coder learns from, apart from the hand-coded ones."""
    return _MOST_WITH_VECTORS if has_vectors else _MOST_DOCUMENTS


def most_teaching_passages(n_concepts: int) -> int:
    return min(25_000, 2_000_000 // max(n_concepts, 1))


def residual_sample_size(has_vectors: bool) -> PartSize:
    """The most that MedLDA's residual learns from."""
    return PartSize(10_000_000, 50_000 if has_vectors else 200_000)


def check_topic_words(n_topics: int, n_words: int) -> None:
    if n_topics * n_words > MAX_TOPIC_WORDS:
        raise RegBayesError(
            f"{n_topics:,} topics over {n_words:,} words are too many: their product may be at "
            f"most {MAX_TOPIC_WORDS:,}. Use fewer topics or a higher minimum count."
        )


def check_size(n_topics: int, n_words: int, n_documents: int, psi_bytes: int) -> None:
    """Refuse a part that cannot be swept, before the sample that `memory_need` reads is drawn."""
    check_topic_words(n_topics, n_words)
    by_topic = _BYTES_PER_TOPIC_WORD * n_words + _BYTES_PER_DOCUMENT_TOPIC * n_documents
    check_room(n_topics * by_topic + psi_bytes)
