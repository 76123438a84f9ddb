"""Encoded binary data inside text: uuencode, base64, BinHex and hex dumps.

Its fragments repeat like words, and would take topics of their own. No format is parsed. A
**chunk** is a run of ASCII characters between spaces. It looks encoded if it is long, has many
capitals or digits, and is not mostly lower case, as addresses and code are.
Only a long stretch of such chunks counts, so a lone identifier or checksum stays.
"""

from regbayes._types import Ints
from regbayes.runtime.jit import jit_when_needed, subroutine

_SHORTEST_CHUNK, _WIDEST_GAP, _SHORTEST_STRETCH = 24, 80, 240  # characters


@jit_when_needed(lambda codes, *_: len(codes) / 5)
def blank_binary(codes: Ints, flags: Ints, origin: Ints) -> int:
    """Clear the `flags` of encoded stretches, and count the texts that had one.

    Text t is `codes[origin[t]:origin[t + 1] - 1]`, and a control character follows it.
    """
    n_texts = 0
    for text in range(len(origin) - 1):
        first = last = n_encoded = found = 0
        start, stop = origin[text], origin[text + 1]
        while start < stop:
            # A long chunk must cover the probe, so most text is passed over without being read.
            probe = start + _SHORTEST_CHUNK - 1
            end = probe
            while start <= end < stop and 32 < codes[end] < 127:
                end -= 1
            if end >= start:
                start = end + 1
                continue
            end = probe
            while 32 < codes[end] < 127:
                end += 1
            if _looks_encoded(codes[start:end]):
                if not n_encoded or start - last > _WIDEST_GAP:
                    found |= _blank(flags[first:last], n_encoded)
                    first, n_encoded = start, 0
                last, n_encoded = end, n_encoded + end - start
            start = end + 1
        n_texts += found | _blank(flags[first:last], n_encoded)
    return n_texts


@subroutine
def _looks_encoded(chunk: Ints) -> bool:
    n_lower = n_upper = n_digits = 0
    for code in chunk:
        n_lower += 97 <= code <= 122
        n_upper += 65 <= code <= 90
        n_digits += 48 <= code <= 57
    return 5 * n_lower < 3 * len(chunk) and 5 * (n_upper + n_digits) > len(chunk)


@subroutine
def _blank(flags: Ints, n_encoded: int) -> int:
    if n_encoded < _SHORTEST_STRETCH or 2 * n_encoded < len(flags):
        return 0
    for i in range(len(flags)):
        flags[i] = 0
    return 1
