"""Fill the package's templates. Whatever goes into one is escaped."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from regbayes import __version__
from regbayes.runtime.bytecode import bytecode_folder
from regbayes.store.writing import replacing

_DECIMALS = 3


def render(name: str, **values: Any) -> str:
    return _environment().get_template(name).render(**values)


def write_page(page: str, path: Path) -> None:
    with replacing(path) as file:
        file.write(page.encode("utf-8", "replace"))


class _OptionalCache(jinja2.FileSystemBytecodeCache):
    """Caches compiled templates on disk, and does without if the folder is unusable."""

    def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(Exception):  # a damaged pickle may raise anything
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _environment() -> jinja2.Environment:
    file_name = f"%s.{__version__}-jinja-{jinja2.__version__}.cache"
    environment = jinja2.Environment(
        bytecode_cache=_OptionalCache(str(bytecode_folder(__file__)), file_name),
        loader=jinja2.PackageLoader("regbayes.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters.update(
        percent=_percent, breakable=_breakable, saved=_saved, signed=_signed, after=_after
    )
    environment.filters.update(number=_number, count=_count, width=_width, shortened=_shortened)
    return environment


def _number(value: float, form: str) -> str:
    return "" if pd.isna(value) else format(value, form)


def _signed(value: float, form: str) -> str:
    """Format a number with a true minus sign, which one that rounds to 0 does not get."""
    sign, digits = ("+", form[1:]) if form.startswith("+") else ("", form)
    return "–" if pd.isna(value) else format(value, f"{sign}z{digits}").replace("-", "−")


def _percent(share: float) -> str:
    return "–" if pd.isna(share) else "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _saved(cells: Iterable[Any]) -> Markup:
    """Text and numbers as JSON, which is safe between an attribute's single quotes."""
    plain = [
        None if pd.isna(x) else x if isinstance(x, str) else round(float(x), _DECIMALS)
        for x in cells
    ]
    return htmlsafe_json_dumps(plain, ensure_ascii=False, separators=(",", ":"))


def _after(heading: str, group: str) -> str:
    return f"{group}: {heading}" if group else heading


def _breakable(name: str) -> Markup:
    """Let a long name wrap after its underscores."""
    return Markup("_<wbr>").join(str(name).split("_"))


def _count(value: int) -> str:
    return f"{value:,}" if value < 10**7 else f"{value / 10**6:,.0f} million"


def _width(share: float) -> str:
    return f"{0 if pd.isna(share) else min(max(share, 0), 1):.1%}"


def _shortened(text: str, most: int) -> str:
    """Shorten a name in the middle, since related names often start alike."""
    return text if len(text) <= most else f"{text[: most // 3]}…{text[most // 3 - most + 1 :]}"
