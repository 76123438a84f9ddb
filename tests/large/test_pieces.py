import mmap

import numpy as np
import pandas as pd
import pytest

from regbayes import RegBayesError
from regbayes.corpus.inputs import read_documents
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.store.disk_store import DiskStore

LONG = "One two three four five six seven eight nine ten. " * 4
TEXTS = ["Cats purr. Dogs don't.", "", f"{LONG}\n\n{LONG}End.", "the dog", "!", "Banks lend. Cats?"]


def spelled_out(documents):
    tokens, metadata = documents.tokens, documents.metadata
    fields = ("document", "sentence", "start", "end", "row", "weight")
    return (
        [tokens.lexicon[i] for i in tokens.word],
        None if tokens.tag is None else [tokens.tag_names[i] for i in tokens.tag],
        [None if (x := getattr(tokens, name)) is None else x.tolist() for name in fields],
        tokens.n_documents,
        metadata.n.tolist(),
        documents.texts,
    )


@pytest.mark.parametrize("rows", [[0, 1, 2, 3, 4, 5], [1, 2, 5], [3], [0, 4]])
@pytest.mark.parametrize(
    "options", [{}, {"paragraphs": True}, {"tagger": lambda words: [x[0] for x in words]}]
)
def test_rows_from_disk_are_as_if_read_alone(rows, options):
    frame = pd.DataFrame({"text": TEXTS, "n": range(6)})
    stored = DiskCorpus(read_documents(x, **options) for x in (frame[:1], frame[1:2], frame[2:]))
    assert list(stored.read()) == [1, 2, 6]
    taken = stored.take(np.array(rows))
    assert spelled_out(taken) == spelled_out(read_documents(frame.iloc[rows], **options))
    assert taken.metadata.index.tolist() == taken.metadata.n.tolist()


def test_a_shelf_keeps_changes_in_place_and_new_arrays(tmp_path):
    shelf = DiskStore(tmp_path)
    for key in "ab":
        shelf.put(key, {"old": np.arange(5000.0), "name": key})
    for size in (10, 100_000, 3):
        with shelf.using("a") as thing:
            thing["old"] += 1
            thing["total"] = thing.get("total", 0) + thing.get("new", np.zeros(1)).sum()
            thing["new"] = np.ones(size, np.float32)
            assert thing["old"].ctypes.data % 64 == 0
    shelf.get("b")["old"][:] = 0
    np.testing.assert_array_equal(shelf.get("a")["old"], np.arange(5000) + 3)
    np.testing.assert_array_equal(shelf.get("b")["old"], np.arange(5000))
    assert (shelf.get("a")["total"], len(shelf.get("a")["new"])) == (100_010, 3)
    assert not list(tmp_path.iterdir())


def test_a_small_array_does_not_keep_the_large_ones_mapped():
    shelf = DiskStore()
    shelf.put(0, (np.arange(3), np.zeros(100_000)))
    small, large = shelf.get(0)
    assert (type(owner_of(small)), type(owner_of(large))) == (bytearray, mmap.mmap)


def owner_of(array):
    while (base := getattr(array, "base", getattr(array, "obj", None))) is not None:
        array = base
    return array


def test_a_shelf_names_the_folder_that_it_cannot_use(tmp_path):
    with pytest.raises(RegBayesError, match=r"temporary data cannot be kept in .*missing"):
        DiskStore(tmp_path / "missing")
