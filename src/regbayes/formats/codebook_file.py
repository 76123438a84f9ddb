"""Read a codebook in any format: the text of a rule file, or concepts with words and details."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeAlias

import regex

from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.formats.codebook_table import (
    Concepts,
    Entry,
    concepts_named,
    concepts_of_records,
    detail_named,
    is_word_heading,
    label_of,
    names_columns,
    read_codebook_table,
    switches_tone,
    warn_of_unread,
    words_in,
)
from regbayes.formats.columns import loosely
from regbayes.formats.compression import suffix_of
from regbayes.formats.dictionaries import read_liwc, read_liwc_table, read_wordstat
from regbayes.formats.records import FENCE
from regbayes.formats.refi_qda import read_refi_qda
from regbayes.formats.tables import WITH_NAMED_COLUMNS, format_of
from regbayes.formats.text import read_text

MAX_NESTING, MAX_ENTRIES = 20, 1_000_000
_MAPPINGS = (".yaml", ".yml", ".json")
_REFI_QDA = (".qdc", ".qdpx")
_OTHER_FORMATS = (".numbers", ".doc", ".docx", ".odt", ".rtf", ".pdf")
_STATEMENT = regex.compile(
    r"(?i)\s*(?:(?:concept|(?:doc)?seed|\w+_link|(?:in|ex)clusion|rule)\s[^,;\t\n]*:"
    r"|(?:define|example|always|never)\s[^,;\t\n]*:|(?:words|group|parent)\s[^,;\t\n]*="
    r"|(?:topics|ignore) +[^\s,;]|(?:exactly|at_most)_one\b"
    r"|(?:concept|otherwise) +(?:[-.\w]+|`[^`]+`) *(?:$|# ))"
)
_NAME = regex.compile(r"(?!concept\s)\w[^:=>,;@#*\t]{,80}")
_Leaf: TypeAlias = tuple[tuple[str, ...], Any, bool]


def read_codebook_file(path: Path) -> str | Concepts:
    """Read the text of a rule file, or the concepts of a table or a mapping."""
    suffix = suffix_of(path)
    if suffix in _OTHER_FORMATS:
        raise RegBayesError(
            f"The codebook {path} is a '{suffix}' file, which regbayes does not read. "
            "Save it as plain text, .csv or .xlsx."
        )
    found = _read(path, suffix)
    if not (found.strip() if isinstance(found, str) else found):
        raise RegBayesError(f"The rule file {path} is empty.")
    if isinstance(found, str):
        return found
    parents = {loosely(name) for entry in found.values() for name in entry.parents}
    _define_by_name([x for x in found if loosely(x) not in parents], found, path)
    for entry in found.values():
        if len(words := entry.words) == 1 and len(words[0].split()) > 2:
            message = f"{path}: '{words[0]:.60}' is read as one phrase. Put commas between words."
            warnings.warn(message, RegBayesWarning, stacklevel=2)
    return found


def _define_by_name(names: list[str], concepts: Concepts, path: Path) -> None:
    """Let its name define a code that has nothing else, as is usual in codebooks for people."""
    if bare := [name for name in names if concepts[name].is_empty]:
        for name in bare:
            words = regex.sub(r"[\s._]+", " ", label_of(name)).strip()
            concepts[name].definition.append(words or name)
        message = f"In {path}, only a name says what these mean: {listing(bare, 5)}. Describe them."
        warnings.warn(message, RegBayesWarning, stacklevel=2)


def flattened(tree: Any, source: str) -> Concepts:
    """Flatten nested mappings to concepts, joining keys as quanteda does: `economy.taxes`.

    If some concept has a definition, examples or a parent under such a key, then these keys and
    `words` describe the concept above them, and are no part of its name.
    """
    leaves, has_tone = _without_tones(list(_leaves(tree, source)))
    keys_below: dict[tuple[str, ...], dict[str, bool]] = {}
    for keys, _, is_listed in leaves:
        for depth in range(1, len(keys)):
            is_text = depth == len(keys) - 1 and not is_listed
            keys_below.setdefault(keys[:depth], {})[keys[depth]] = is_text
    is_described = any(map(_describes_a_concept, keys_below.values()))
    is_described |= all(is_word_heading(key) for below in keys_below.values() for key in below)
    described = {
        keys
        for keys, below in keys_below.items()
        if is_described and (_describes_a_concept(below) or all(map(_is_heading, below)))
    } | set(has_tone)

    concepts: Concepts = {}
    unread = {}
    for keys, value, _ in leaves:
        is_part = keys[:-1] in described
        entry = concepts.setdefault(".".join(keys[:-1] if is_part else keys), Entry())
        entry.has_tone |= has_tone.get(keys[:-1], False)
        if not is_part or is_word_heading(keys[-1]):
            entry.words.extend([] if value is None else [value])
        elif detail := detail_named(keys[-1]):
            entry.add(detail, value)
        else:
            unread[keys[-1]] = True
    warn_of_unread(list(unread), source)
    return concepts


def _without_tones(leaves: list[_Leaf]) -> tuple[list[_Leaf], dict[tuple[str, ...], bool]]:
    """Take out each `tone: yes` or `tone: no` that stands beside a concept's words or details."""
    headed = {keys[:-1] for keys, _, _ in leaves if len(keys) > 1 and _is_heading(keys[-1])}
    others, has_tone = [], {}
    for keys, value, is_listed in leaves:
        is_beside = keys[:-1] in headed and not is_listed
        if is_beside and (is_on := switches_tone(keys[-1], value)) is not None:
            has_tone[keys[:-1]] = is_on
        else:
            others.append((keys, value, is_listed))
    return others, has_tone


def _describes_a_concept(is_text: dict[str, bool]) -> bool:
    """Tell whether keys are one concept's words and details, and not the names of concepts.

    `is_text` says of each key whether it holds a single text.
    """
    details = {detail_named(x) for x in is_text if is_text[x] or detail_named(x) == "examples"}
    if any(map(is_word_heading, is_text)):
        return bool(details - {None})
    return "definition" in details and all(map(_is_heading, is_text))


def _is_heading(key: str) -> bool:
    return is_word_heading(key) or detail_named(key) is not None


def _leaves(tree: Any, source: str) -> Iterator[_Leaf]:
    """Yield each value with the keys above it, and whether it is an item of a list.

    The value under a key that holds nothing is None.
    """
    waiting: list[tuple[tuple[str, ...], int, Any, bool]] = [((), 0, tree, False)]
    for _ in range(MAX_ENTRIES):
        if not waiting:
            return
        keys, depth, node, is_listed = waiting.pop()
        if depth > MAX_NESTING:
            raise RegBayesError(f"{source} is nested over {MAX_NESTING} deep. Flatten it.")
        is_collection = isinstance(node, Iterable) and not isinstance(node, str)
        below: list[tuple[tuple[str, ...], Any]] = []
        if isinstance(node, Mapping):
            below = [((*keys, " ".join(str(key).split())), x) for key, x in node.items()]
        elif is_collection:
            below = [(keys, x) for x in (sorted(node, key=str) if isinstance(node, set) else node)]
        waiting += [(path, depth + 1, x, path == keys) for path, x in reversed(below)]
        if keys and not below:
            yield keys, None if is_collection else node, is_listed
        elif node and not below:
            raise RegBayesError(
                f"{source} has '{node!s:.40}' under no concept. Map each concept to its words."
            )
    raise RegBayesError(
        f"{source} has over {MAX_ENTRIES:,} entries. Keep each concept's best words."
    )


def _read(path: Path, suffix: str) -> str | Concepts:
    if suffix in _REFI_QDA:
        return read_refi_qda(path)
    kind = format_of(path, otherwise="lines")
    if kind in ("excel", *WITH_NAMED_COLUMNS) and suffix not in _MAPPINGS:
        return _rules_or_table(path)
    text = _unfenced(read_text(path, "rule file"))
    first = next((x for x in text.splitlines() if x.strip() and not x.lstrip().startswith("#")), "")
    if suffix in _MAPPINGS:
        return _read_mapping(text, path, is_json=suffix == ".json")
    is_rules = bool(_STATEMENT.match(first))
    if first.strip() == "%" or (suffix == ".dic" and not is_rules):
        return read_liwc(text, path)
    if suffix == ".dicx" or regex.match(r'(?i)"?DicTerm"?[,;\t]', first):
        return read_liwc_table(path)
    if suffix == ".cat" and not is_rules:
        return read_wordstat(text, path)
    lines = [x.strip() for x in text.splitlines() if x.strip()]
    if suffix in (".txt", ".md") and all(
        _NAME.fullmatch(x) and not _STATEMENT.match(x) for x in lines
    ):
        return concepts_named(lines)
    is_table = kind == "delimited" or any(names_columns(first.split(x)) for x in "\t|")
    return _rules_or_table(path) if is_table and first and not is_rules else text


def _unfenced(text: str) -> str:
    """Blank all that is outside Markdown's fences, if there are any. Lines keep their numbers."""
    lines = regex.split(r"\r\n?|\n", text)
    if not any(is_fence := [bool(FENCE.fullmatch(line)) for line in lines]):
        return text
    are_paired = sum(is_fence) % 2 == 0
    return "\n".join(
        "" if is_one or (are_paired and n_above % 2 == 0) else line
        for line, is_one, n_above in zip(lines, is_fence, accumulate(is_fence), strict=True)
    )


def _rules_or_table(path: Path) -> str | Concepts:
    """Read a table's concepts, or the rules that were typed into its single column."""
    concepts, lines = read_codebook_table(path)
    first = next((line for line in lines if not line.startswith("#")), "")
    return "\n".join(lines) if _STATEMENT.match(first) else concepts


def _read_mapping(text: str, path: Path, is_json: bool) -> Concepts:
    try:
        tree = _json_tree(text, path) if is_json else _yaml_tree(text, path)
    except RecursionError:
        raise RegBayesError(f"{path} is nested over {MAX_NESTING} deep. Flatten it.") from None
    if isinstance(tree, list) and all(isinstance(x, str) for x in tree):
        return concepts_named(tree)
    if records := theme_records(tree, str(path)):
        return concepts_of_records(records, str(path))
    concepts = flattened(tree, str(path))
    return {name: replace(x, words=words_in(x.words)) for name, x in concepts.items()}


def theme_records(tree: Any, source: str) -> list[Mapping[Any, Any]]:
    """Find a record for each concept: in a list, which may stand under a key, or by their codes."""
    if isinstance(tree, Mapping):
        inner = [x for x in tree.values() if isinstance(x, Mapping | list)]
        if len(inner) == 1 and isinstance(inner[0], list):
            tree = inner[0]
        elif len(inner) == len(tree) and all(map(_has_label_and_definition, inner)):
            return [{"code": key, **record} for key, record in tree.items()]
    if not (isinstance(tree, list) and tree and all(isinstance(x, Mapping) for x in tree)):
        return []
    if names_columns(list(dict.fromkeys(str(key) for record in tree for key in record))):
        return tree
    shared = [key for key in tree[0] if all(isinstance(x.get(key), str) for x in tree)]
    if len(tree) < 2 or not shared:
        return []
    if len(tree[0]) == 1 and not concepts_named([str(shared[0])]):  # the key is a heading
        return tree
    raise RegBayesError(
        f"{source} lists records with the keys {listing(tree[0])}. Call the key that names a "
        "concept 'concept', and the one that describes it 'definition' or 'words'."
    )


def _has_label_and_definition(record: Any) -> bool:
    keys = [str(k) for k in record if isinstance(record, Mapping) and isinstance(record[k], str)]
    return "definition" in map(detail_named, keys) and names_columns(keys)


def _json_tree(text: str, path: Path) -> Any:
    try:
        return json.loads(
            text, parse_int=str, parse_float=str, object_pairs_hook=_merge_repeated_keys
        )
    except json.JSONDecodeError as error:
        raise RegBayesError(f"{path}, line {error.lineno}: not JSON: {error.msg}.") from None


def _yaml_tree(text: str, path: Path) -> Any:
    import yaml

    class Loader(yaml.BaseLoader):  # every scalar stays text: no, yes, null, 007
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            pairs = self.construct_pairs(node, deep=True)
            if not all(isinstance(key, str) for key, _ in pairs):
                raise yaml.MarkedYAMLError(None, None, "a key is not a name", node.start_mark)
            return _merge_repeated_keys(pairs)

    try:
        documents = list(yaml.load_all(text, Loader))
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else str(path)
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise RegBayesError(
            f"{place}: not YAML: {problem}. Indent with spaces, and put double quotes around a "
            'word that starts with a sign, as in "*ism".'
        ) from None
    return documents[0] if len(documents) == 1 else documents


def _merge_repeated_keys(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Build a mapping in which a repeated key keeps all its values; the parsers keep the last."""
    values: dict[str, list[Any]] = {}
    for key, value in pairs:
        values.setdefault(key, []).append(value)
    return {key: found[0] if len(found) == 1 else found for key, found in values.items()}
