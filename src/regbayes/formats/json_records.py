"""Read JSON as a table: a row per record, and a column per key, such as `user.name`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import regex

from regbayes.errors import RegBayesError, listing
from regbayes.formats.records import IsHeader, Records
from regbayes.formats.text import TextFile

MAX_NESTED_COLUMNS = 2_000
"""Keys that are themselves data, such as user names, would otherwise make a column each."""
_MAX_DEPTH = 10
_VALUE_START = regex.compile(r"\S")

_Record = dict[str, Any]
_Keys = tuple[str, ...]


def open_json(text: TextFile, is_header: IsHeader) -> Records:
    """Open JSON records as a table. Any may bring a new column, so a large file is read twice."""
    kept = None if text.is_large else list(_objects(text))
    first = list(islice(kept or _objects(text), 2))
    keys = _wrapping_keys(first[0], is_header, text, is_alone=len(first) == 1) if first else None

    def records() -> Iterator[_Record]:
        objects = kept or _objects(text)
        return chain.from_iterable([x] if keys is None else _unwrapped(x, keys) for x in objects)

    own: dict[str, None] = {}
    nested: dict[str, None] = {}
    for record in records():
        own |= dict.fromkeys(record)
        if len(nested) < MAX_NESTED_COLUMNS:
            nested |= dict.fromkeys(nested_fields(record))
    columns = list(dict.fromkeys([*own, *islice(nested, MAX_NESTED_COLUMNS)]))
    flat = (nested_fields(record) | record for record in records()) if nested else records()
    full_names = {name: ".".join([*keys, name]) for name in columns} if keys else {}
    return Records(columns, ([record.get(name) for name in columns] for record in flat), full_names)


def nested_fields(record: _Record, depth: int = 0) -> _Record:
    """Return the values inside a record's objects. A list of objects gives a list for each key."""
    fields: _Record = {}
    for key, value in record.items() if depth < _MAX_DEPTH else ():
        if isinstance(value, dict):
            inner = nested_fields(value, depth + 1) | value
            fields |= {f"{key}.{name}": x for name, x in inner.items()}
        elif _are_records(value):
            for item in value:
                for name, x in nested_fields({key: item}, depth).items():
                    found = fields.setdefault(name, [])
                    found += x if isinstance(x, list) else [] if x is None else [x]
    return fields


def _objects(text: TextFile) -> Iterator[_Record]:
    """Parse objects, or arrays of them, one after another. Numbers stay as they were written."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).raw_decode
    first = next(filter(None, map(str.strip, text.lines())), "")
    is_by_line = first.startswith("{") and first.endswith("}")
    for line, part in enumerate(text.lines() if is_by_line else ["".join(text.lines())], 1):
        part, end = part.rstrip(), 0
        while start := _VALUE_START.search(part, end):
            try:
                value, end = decode(part, start.start())
            except (json.JSONDecodeError, RecursionError) as error:
                line += getattr(error, "lineno", 1) - 1
                problem = getattr(error, "msg", "nested too deeply")
                message = f"{text.path}, line {line}: {problem}. Write one JSON object a line."
                raise RegBayesError(message) from None
            found = value if isinstance(value, list) else [value]
            if not all(isinstance(record, dict) for record in found):
                line, example = line + part.count("\n", 0, start.start()), '{"text": "..."}'
                message = f"{text.path}, line {line}: each record must be like {example}."
                raise RegBayesError(message)
            yield from found


def _wrapping_keys(
    outer: _Record, is_header: IsHeader, text: TextFile, is_alone: bool
) -> _Keys | None:
    """Find the keys that lead to the records, or None if `outer` is itself a record.

    They are those of the least nested table that has the wanted column. In a file of one object,
    the column may be named with those keys, as in `data.text`.
    """
    tables = dict(_tables(outer, is_alone))
    if (is_header(list(outer)) and () not in tables) or (
        not is_alone and is_header(list(nested_fields(outer)))
    ):
        return None

    def has_column(keys: _Keys) -> bool:
        names = list({name for x in tables[keys] for name in chain(x, nested_fields(x))})
        return is_header(names) or is_header([".".join([*keys, name]) for name in names])

    if not (fitting := sorted(filter(has_column, tables), key=len)):
        is_lost = is_alone and not is_header(list(nested_fields(outer)))
        return max(tables, key=lambda x: len(tables[x]), default=None) if is_lost else None
    if len(nearest := [".".join(x) for x in fitting if len(x) == len(fitting[0])]) > 1:
        raise RegBayesError(
            f"{text.path} has records under {listing(nearest)}. Save one list by itself, or put "
            f"its key before the column's name, as in {nearest[0]}.text."
        )
    return fitting[0]


def _tables(node: Any, is_alone: bool, keys: _Keys = ()) -> Iterator[tuple[_Keys, list[_Record]]]:
    """Yield each table inside an object, with the keys that lead to it."""
    if (isinstance(node, list) or is_alone) and (records := _as_records(node)):
        yield keys, records
    if isinstance(node, dict) and len(keys) < _MAX_DEPTH:
        for key, value in node.items():
            yield from _tables(value, is_alone, (*keys, key))


def _unwrapped(node: Any, keys: _Keys) -> list[_Record]:
    for key in keys:
        node = node.get(key) if isinstance(node, dict) else None
    return _as_records(node)


def _as_records(node: Any) -> list[_Record]:
    """Read a list of records, records by their ids, or columns as pandas and R write them."""
    if not isinstance(node, dict):
        return node if _are_records(node) else []
    values = list(node.values())
    if len(values) < 2:
        return []
    if all(isinstance(x, list) and len(x) == len(values[0]) > 1 for x in values):
        is_flat = not any(map(_are_records, values))
        return [dict(zip(node, x, strict=True)) for x in zip(*values, strict=True) if is_flat]
    if not _are_records(values) or not set(values[0]).intersection(*values):
        return []
    if all(key.isdigit() for key in values[0]):  # row numbers
        return [{name: node[name].get(row) for name in node} for row in values[0]]
    return [{"id": key} | record for key, record in node.items()]


def _are_records(node: Any) -> bool:
    return isinstance(node, list) and bool(node) and all(isinstance(x, dict) for x in node)
