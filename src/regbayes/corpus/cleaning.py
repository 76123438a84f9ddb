"""Take out of a text what its writer never saw: HTML, invisible characters, and breaks in words."""

import html
import re

import regex

_PARAGRAPH_TAGS = "p div h1 h2 h3 h4 h5 h6 li ul ol dl dd dt table tr blockquote pre hr title"
_INLINE_TAGS = "a b i u s em strong span font sub sup small big code tt mark del ins abbr q wbr"
_IN_PLACE_OF_TAG = {
    **dict.fromkeys(_PARAGRAPH_TAGS.split(), "\n\n"),
    **dict.fromkeys(_INLINE_TAGS.split(), ""),
    **dict.fromkeys(["td", "th", "img", "html", "body"], " "),
    "br": "\n",
}
_TAG = re.compile(r"""</?([a-zA-Z][\w:-]*+)(\s(?:="[^"<]*"|[^<>])*+|/|)>""")
_CLOSING_TAG = re.compile(r"</([\w:-]+)>")
_UNSEEN = re.compile(
    r"<(?:!doctype|\?xml)[^<>]*>|<!--[^<]*?-->|<(script|style)\b[^<]*</\1>", re.IGNORECASE
)
_ENTITY = re.compile(r"&(?:amp;){0,3}(?:(#\d{1,7}|#[xX][\da-fA-F]{1,6}|\w{2,32});|(nbsp|quot\b))")
_FORMATTING = re.compile(
    r"</\w+>|<(?:[bipu]|br|em|strong|li|[ou]l)\s*/?>"
    rf"|<(?:{'|'.join(_IN_PLACE_OF_TAG)})\s[\w-]+=[^<>]*>",
    re.IGNORECASE,
)
_ESCAPED_RETURN = "_x000D_"  # how Excel files hold a carriage return

# The two joiners are part of the spelling of Persian, of India's scripts and of emoji.
_INVISIBLE = regex.compile(
    r"[\u00ad\u034f\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
    r"|(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}])[\u200c\u200d\ufe00-\ufe0f]+"
)
_HYPHEN_AT_END = re.compile(r"-(?<=[a-z]-)[ \t\r]*\n")
_BROKEN_WORD = regex.compile(
    r"(?<=\p{L}\p{Ll})[-\u00ad\u2010][ \t\r]*\n[ \t]*(?!(?:and|or|to|und|oder)\b)(?=\p{Ll})"
)


def cleaned(text: str, keeps_escaped: bool = False) -> str:
    """Return the text as a reader would see it. Plain text takes only a few quick checks.

    Only with `keeps_escaped` does `&lt;b&gt;` stay, as `<b>`: older models take it for a tag.
    """
    if "<" in text and keeps_escaped:
        text = _without_markup(text)
    if "&" in text:
        text = _ENTITY.sub(lambda x: html.unescape(f"&{x[1] or x[2]};"), text)
    if "<" in text and not keeps_escaped:
        text = _without_markup(text)
    if "_" in text:
        text = text.replace(_ESCAPED_RETURN, " ")
    if "\n" in text and (not text.isascii() or _HYPHEN_AT_END.search(text)):
        text = _BROKEN_WORD.sub("", text)
    return text if text.isascii() else _INVISIBLE.sub("", text)


def with_tags_blanked(text: str) -> str:
    """Replace escaped formatting tags with spaces, so that `br` is not counted as a word."""
    return _FORMATTING.sub(lambda x: " " * len(x[0]), text) if "<" in text else text


def _without_markup(text: str) -> str:
    """Take out the tags, but leave what only looks like one, as in "<name>" and "a<b or c>d"."""
    closed = set(_CLOSING_TAG.findall(text))

    def in_place_of(tag: re.Match[str]) -> str:
        name, attributes = tag[1].lower(), tag[2].strip()
        is_html = name in _IN_PLACE_OF_TAG and (not attributes or "=" in attributes)
        is_tag = is_html or tag[1] in closed or '="' in attributes or attributes.endswith("/")
        return _IN_PLACE_OF_TAG.get(name, " ") if is_tag else tag[0]

    shown = _TAG.sub(in_place_of, _UNSEEN.sub("", text))
    return text if shown == text else shown.strip()
