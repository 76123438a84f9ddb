"""A server's address and key, and whether text may go there. Nothing is looked up to decide it."""

from __future__ import annotations

import ipaddress
import os
import re
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

from regbayes.errors import RegBayesError

CONSENT_FLAG = "--send-text-off-this-machine"
USUAL_SECONDS = 120.0
_OWN_NAMES = ("localhost", "0.0.0.0")
_HOSTED = (":cloud", "-cloud")
"""The endings of models whose requests Ollama passes on to its own servers."""


class TextWouldLeave(RegBayesError):
    """The server is on another machine, and sending text there was not allowed.

    `without_remedy` is the message for the workbench, which has a box to tick in place of the flag.
    """

    def __init__(self, why: str) -> None:
        self.without_remedy = f"{why}, so the texts would leave this machine. Nothing was sent."
        super().__init__(f"{self.without_remedy} If they may, add {CONSENT_FLAG}.")


@dataclass(frozen=True)
class Server:
    """A language model's server. It must be on this machine unless `may_leave` is set."""

    url: str
    model: str
    may_leave: bool = False
    key_from: str | None = None
    """The environment variable that holds the key. No other is ever sent."""
    seconds: float = USUAL_SECONDS
    """The longest wait for one reply."""

    def __post_init__(self) -> None:
        if not self.is_local and not self.may_leave:
            raise TextWouldLeave(f"{self._parts.hostname} is not a loopback address or localhost")
        if not self.model.strip() or not self.model.isprintable():
            raise RegBayesError("Name the model, as the server calls it.")
        if self.model.lower().endswith(_HOSTED) and not self.may_leave:
            raise TextWouldLeave(f"The name {self.model} is that of a model in Ollama's cloud")
        self.key()

    @property
    def is_local(self) -> bool:
        """Whether the host is `localhost` or loopback. Any other name may point anywhere."""
        try:
            return ipaddress.ip_address(self._parts.hostname or "").is_loopback or self._is_own
        except ValueError:
            return self._is_own

    @property
    def base_url(self) -> str:
        """The address, rebuilt from its checked parts so that no client can misread it."""
        parts, host = self._parts, self._parts.hostname or ""
        if self._is_own and (parts.scheme, host) != ("https", "localhost"):  # as its certificate
            host = "127.0.0.1"
        place = (f"[{host}]" if ":" in host else host) + f":{parts.port}" * bool(parts.port)
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        return f"{parts.scheme}://{place}{path}"

    def key(self) -> str | None:
        """Read the key from the environment. Errors omit `key_from`, which may be the key."""
        if not self.key_from:
            return None
        if not (key := os.environ.get(self.key_from, "").strip()):
            raise RegBayesError(
                "The environment variable for the key is not set. Give the variable's name, such "
                "as OPENAI_API_KEY, and not the key."
            )
        if not re.fullmatch(r"[!-~]+", key):
            raise RegBayesError("The key in that variable has spaces or unusual characters.")
        return key

    @property
    def _is_own(self) -> bool:
        return self._parts.hostname in _OWN_NAMES

    @property
    def _parts(self) -> SplitResult:
        if re.search(r"[@?#]", url := self.url.strip()):
            raise RegBayesError(
                "The server's address may not have '@', '?' or '#'. A key belongs in an "
                "environment variable."
            )
        try:
            parts = urlsplit(url)
            is_sound = parts.scheme in ("http", "https") and parts.port != 0
        except ValueError:
            is_sound = False
        if not (is_sound and url.isprintable() and re.fullmatch(r"[\w.:-]+", parts.hostname or "")):
            raise RegBayesError("Give the server's address as in http://localhost:8080/v1.")
        return parts
