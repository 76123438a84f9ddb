"""Folders of Word, PDF and subtitle files."""

import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from regbayes import RegBayesError, RegBayesWarning
from regbayes.formats.corpus_file import read_corpus

pytestmark = pytest.mark.filterwarnings("error::regbayes.RegBayesWarning")

SAMPLES = Path(__file__).parent / "samples"


def read(path):
    return dict(read_corpus(path).frame[["id", "text"]].to_numpy())


def test_a_folder_of_transcripts():
    mixed, word = read(SAMPLES / "transcripts/mixed"), read(SAMPLES / "transcripts/word")
    assert list(mixed) == ["p0.txt", "p1.txt", "p2.docx", "p3.pdf", "p4.vtt"]
    assert list(word) == ["p0.docx", "p1.docx", "p2.docx"]
    assert (
        word["p2.docx"] == "The parking lot is full every morning. My desk is in a noisy building."
    )
    assert mixed["p3.pdf"].startswith("Overtime wages arrive late")
    assert mixed["p4.vtt"].startswith("Sam Doe: A supervisor who")


FILES = {
    "teams.vtt": "WEBVTT\nKind: captions\n\nNOTE by a program\n\nf3a9-1\n"
    "0:0:1.0 --> 0:0:2.5 align:start\n<v Sam>Café &amp; pay\n\nf3a9-2\n"
    "00:02.500 --> 00:04.000\n<v Sam>are <00:00:03.000><c>poor.</c></v>\n",
    "rolling.vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\n \nCafé & pay\n\n"
    "00:02.000 --> 00:03.000\nCafé & pay\nare poor.\n",
    "a.SRT": "\n1 \n00:00:01,000 --> 00:00:02,000\n<i>Café & pay</i>\n \n"
    "2\n00:00:02,000 --> 00:00:03,000\n{\\an8}are\npoor.\n",
    "a.sbv": "0:00:01.000,0:00:02.000\nCafé & pay\n\n0:00:02.000,0:00:03.000\nare poor.\n",
    "a.rtf": r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}Caf\'e9 & {\b pay} are poor.}",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_only_what_is_said_is_read(name, encoding, newline, tmp_path):
    (tmp_path / name).write_text(FILES[name], encoding, newline=newline)
    assert read(tmp_path) == {name: "Café & pay are poor."}


def test_word_is_read_with_its_tables_links_and_accepted_changes(tmp_path):
    body = (
        "<w:p><w:r><w:t>One</w:t><w:br/><w:t>two</w:t><w:footnoteReference w:id='2'/></w:r>"
        "<w:del><w:r><w:delText> cut</w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t xml:space='preserve'> three </w:t></w:r></w:ins>"
        "<w:hyperlink r:id='rId1'><w:r><w:t>four</w:t></w:r></w:hyperlink></w:p>"
        "<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val='2'/></w:tcPr>"
        "<w:p><w:r><w:t>five</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"
    )
    sample = SAMPLES / "transcripts/word/p0.docx"
    with ZipFile(sample) as old, ZipFile(tmp_path / "a.docx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<w:body>", f"<w:body>{body}".encode()))
    (tmp_path / "~$a.docx").write_text("Word keeps this while a.docx is open")
    (text,) = read(tmp_path).values()
    assert text.split()[:6] == ["One", "two", "three", "four", "five", "No"]


def test_a_pdf_has_its_pages_and_whole_words():
    (text,) = read(SAMPLES / "two-pages.pdf").values()
    assert text == "The café's management is slow.\n\nSecond page."


def test_a_scan_is_named(tmp_path):
    shutil.copy(SAMPLES / "scan.pdf", tmp_path)
    with pytest.warns(RegBayesWarning, match=r"no text in scan\.pdf"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["a.docx", "a.pdf", "a.vtt", "a.srt"])
def test_a_damaged_document_is_named(name, tmp_path):
    (tmp_path / name).write_text("something else")
    with pytest.raises(RegBayesError, match=f"{name} cannot be read"):
        read(tmp_path)


def test_a_caption_that_cannot_be_read_is_counted(tmp_path):
    (tmp_path / "a.srt").write_text(FILES["a.SRT"] + "\n3\n0:3 --> 0:4\nLost\n", "utf-8")
    with pytest.warns(RegBayesWarning, match="1 in all"):
        read(tmp_path)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(RegBayesError, match=r"regbayes\[documents\]"):
        read(SAMPLES / "scan.pdf")
