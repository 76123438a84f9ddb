"""Put questions to a server, and hand on each reply once it has passed a check."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from regbayes.asking.server import Server
from regbayes.errors import RegBayesError
from regbayes.runtime.progress import Progress, check_cancelled

try:
    import httpx2
    import openai
except ImportError:
    raise RegBayesError(
        "Asking a language model needs the 'ask' extra: pip install \"regbayes[ask]\""
    ) from None

T = TypeVar("T")

RETRIES = 2
"""How often to try again after a time-out, a lost connection or a busy server."""
MOST_IN_A_ROW = 10
"""After this many texts without a usable reply, the rest are not asked."""
_MOST_TOKENS = 2000  # leaves a model room to think first
_SECONDS_TO_NOTICE = 0.2
_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")
_PATH = "/chat/completions"
_REFUSALS = (400, 413, 422, 500)
"""What servers say to a text that is too long, and to a setting that they lack."""
_REMINDER = "\n\nReply with the JSON object alone, exactly in the form that is asked for."


class Question(NamedTuple, Generic[T]):
    """What is asked about each text."""

    instructions: str
    schema: dict[str, Any]
    read: Callable[[str], T]
    """Takes a reply's JSON, and raises `Unusable` or msgspec's error if it is no answer."""


class Unusable(Exception):
    """One text got no answer. The message says why, and quotes nothing of the model's."""


class _Message(msgspec.Struct):
    content: str


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


def ask_each(
    server: Server,
    question: Question[T],
    texts: Sequence[str],
    keep: Callable[[int, T | None], None],
    at_once: int = 1,
) -> list[str]:
    """Ask about each text, and call `keep` with its position and its answer or None.

    Returns the reasons for the texts that got no answer.

    Raises:
        RegBayesError: the server cannot be reached, or is of no use. What was kept stands.
    """
    with Progress(enabled=True) as progress:
        progress.stage(f"Asking {server.model}")
        asking = _Asking(server, question, texts, keep, progress)
        _run(asking.run(at_once))
    return asking.failures


def _run(work: Coroutine[Any, Any, None]) -> None:
    """Run a coroutine, in another thread if this one has a running loop, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as other:
            return other.submit(copy_context().run, asyncio.run, work).result()
    return asyncio.run(work)


class _Connection(httpx2.AsyncClient):
    """A client that talks only to the named server, and ignores `openai`'s ambient credentials."""

    def __init__(self, server: Server) -> None:
        super().__init__(follow_redirects=False, trust_env=not server.is_local)
        self._server = server

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        headers = {name: x for name, x in request.headers.items() if name in _HEADERS}
        if key := self._server.key():
            headers["authorization"] = f"Bearer {key}"
        request.headers = httpx2.Headers(headers)
        try:
            async with asyncio.timeout(self._server.seconds):  # also ends a reply that trickles
                return await super().send(request, **options | {"follow_redirects": False})
        except TimeoutError:
            raise httpx2.ReadTimeout("No reply in time", request=request) from None


class _Asking(Generic[T]):
    def __init__(
        self,
        server: Server,
        question: Question[T],
        texts: Sequence[str],
        keep: Callable[[int, T | None], None],
        progress: Progress,
    ) -> None:
        self._server, self._question, self._texts, self._keep = server, question, texts, keep
        self._progress, self._n_done, self._n_in_a_row, self._has_stalled = progress, 0, 0, False
        self.failures: list[str] = []
        shape = {"name": "reply", "strict": True, "schema": question.schema}
        held = {"response_format": {"type": "json_schema", "json_schema": shape}}
        steady = {"temperature": 0, "max_tokens": _MOST_TOKENS}
        self._settings: list[dict[str, Any]] = [held | steady, held, steady, {}]
        """Settings to try in turn, since servers refuse some. The first one accepted stays."""
        self._client = openai.AsyncOpenAI(
            base_url=server.base_url,
            api_key="unused",
            timeout=server.seconds,
            max_retries=RETRIES,
            http_client=_Connection(server),
        )

    async def run(self, at_once: int) -> None:
        places = iter(range(len(self._texts)))
        async with self._client:
            workers = {asyncio.create_task(self._work(places)) for _ in range(at_once)}
            waiting = workers
            try:
                while waiting:
                    ended, waiting = await asyncio.wait(
                        waiting, timeout=_SECONDS_TO_NOTICE, return_when=asyncio.FIRST_EXCEPTION
                    )
                    for worker in ended:
                        worker.result()
                    check_cancelled()
            finally:
                for worker in workers:
                    worker.cancel()
                await asyncio.gather(*workers, return_exceptions=True)

    async def _work(self, places: Iterator[int]) -> None:
        for place in places:
            try:
                answer, self._n_in_a_row = await self._answer(self._texts[place]), 0
            except Unusable as failure:
                answer, self._n_in_a_row = None, self._n_in_a_row + 1
                self.failures.append(str(failure))
            self._keep(place, answer)
            if self._n_in_a_row >= MOST_IN_A_ROW:
                raise RegBayesError(
                    f"{MOST_IN_A_ROW} texts in a row got no usable reply from "
                    f"{self._server.model}. For the last, {self.failures[-1]}."
                )
            self._n_done += 1
            n_texts = len(self._texts)
            self._progress.advance(self._n_done / n_texts, f"{self._n_done:,} of {n_texts:,}")

    async def _answer(self, text: str) -> T:
        for reminder in ("", _REMINDER):
            body = await self._reply(self._question.instructions + reminder, text)
            with suppress(Unusable, msgspec.MsgspecError, UnicodeError, RecursionError):
                return self._question.read(_json_in(body))
        raise Unusable("the reply was not in the form that was asked for")

    async def _reply(self, instructions: str, text: str) -> bytes:
        text = text.encode(errors="replace").decode()
        messages = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": text},
        ]
        for settings in self._settings:
            try:
                body = {"model": self._server.model, "messages": messages, **settings}
                reply = await self._client.post(_PATH, body=body, cast_to=httpx2.Response)
            except openai.APIError as error:
                failure = self._explained(error)
                if getattr(error, "status_code", None) not in _REFUSALS:
                    break
            else:
                self._settings, self._has_stalled = [settings], False
                return reply.content
        raise failure from None

    def _explained(self, error: openai.APIError) -> Exception:
        """Turn an error into `Unusable` if one text may be to blame, or else into a fatal one."""
        server = self._server
        if isinstance(error, openai.APITimeoutError):
            why = f"no reply came within {server.seconds:g} seconds, in {RETRIES + 1} tries"
            was_stalled, self._has_stalled = self._has_stalled, True
            stop = RegBayesError(f"{server.base_url} has stalled: {why}, for two texts in a row.")
            return stop if was_stalled else Unusable(why)
        if not isinstance(error, openai.APIStatusError):
            return RegBayesError(
                f"There is no connection to {server.base_url} "
                f"({self._quoted(error.__cause__ or error)}). Is the server running?"
            )
        if (status := error.status_code) in (401, 403):  # the body may repeat a part of the key
            remedy = "It refused the key." if server.key_from else "It may need a key."
            return RegBayesError(f"{server.base_url} denied access ({status}). {remedy}")
        if status < 400:
            return RegBayesError(
                f"{server.base_url} redirects to another address ({status}), and text is sent "
                "only to the one that you name."
            )
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        said = f"{status}: {self._quoted(body)}"
        if status in _REFUSALS:
            return Unusable(f"the server refused ({said})")
        remedy = " Check the address and the model's name." * (status in (404, 405))
        return RegBayesError(f"{server.base_url} refused ({said}).{remedy}")

    def _quoted(self, said: object) -> str:
        text, key = str(said), self._server.key()
        words = (text.replace(key, "[key]") if key else text).split()
        return "".join(filter(str.isprintable, " ".join(words)))[:200].rstrip(".")


def _json_in(body: bytes) -> str:
    """Extract the JSON object from a reply, without a model's reasoning or the words around it."""
    choices = msgspec.json.decode(body, type=_Completion).choices
    if not choices or choices[0].finish_reason in ("length", "content_filter"):
        raise Unusable
    said = choices[0].message.content.rpartition("</think>")[2]
    if "<think>" in said or not (found := re.match(r"(?s)[^{]*(\{.*\})", said)):
        raise Unusable
    return found[1]


def object_of(**properties: dict[str, Any]) -> dict[str, Any]:
    """Make the JSON schema of an object with exactly these properties."""
    required = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}
