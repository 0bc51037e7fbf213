"""Have a language model reword an explanation, and check that it changed no fact."""

import http.client
import json
import os
import re
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from otsuseg.datasets.classes import meaning
from otsuseg.errors import OtsusegError, UsageError

_INSTRUCTION = (
    "Reword the user's text about a blood cell for a laboratory worker, in plain English. Keep "
    "every number, the verdict, and every word for a place exactly, and in the same order. Add "
    "nothing: no diagnosis, no advice, no heading. Reply with the reworded text only."
)
_LARGEST_REPLY = 2**20
_ANSWER_TOKENS, _THINKING_TOKENS, _THINKING_PATIENCE = 300, 4000, 10
# As Ollama and as llama.cpp are told.
_NO_THINKING = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
# Some chat templates open the tag themselves, and a reply that is cut off never closes it.
_THOUGHTS = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL)
_WORD = re.compile(r"\d+(?:[.,]\d+)*|%|[^\W\d_]+")
# Words that carry a fact, each line a set of synonyms. The last lines are claims that the plain
# text never makes.
_SYNONYMS = {
    word: line.split()[0]
    for line in (
        *("0 zero", "1 one single", "2 two both", "3 three", "4 four", "5 five", "6 six"),
        *("7 seven", "8 eight", "9 nine", "10 ten", "% percent cent"),
        "no not non never none nothing neither nor without cannot t free absent absence lacks",
        *("under below less", "over above more", "infection", "close borderline doubtful"),
        *("upper top", "lower bottom", "left", "right", "centre center middle", "rim edge"),
        *("beside", "away", "agree agrees agreement", "disagree disagrees disagreement"),
        "unlikely wrong wrongly false falsely incorrect incorrectly mistaken mistakenly",
        "many several multiple half double twice dozen hundred thousand million",
        "plasmodium falciparum vivax ovale malariae knowlesi trophozoite schizont gametocyte",
        "diagnosis diagnosed disease cancer patient treatment treat therapy doctor severe mild",
    )
    for word in line.split()
}


class _Refused(OtsusegError):
    """An answer other than 200, with what the server said."""

    def __init__(self, status: int, body: bytes, key: str | None) -> None:
        said: Any = body.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            said = json.loads(said)
        for name in ("error", "message", "detail"):
            said = said.get(name, said) if isinstance(said, dict) else said
        said = str(said).replace(key, "[key]") if key else str(said)
        said = "".join(filter(str.isprintable, " ".join(said.split())))[:300].rstrip(".")
        super().__init__(f"its server answered with status {status}" + f": {said}" * bool(said))
        self.status = status


@dataclass(frozen=True)
class LanguageModel:
    """A model behind an OpenAI-compatible server. Without a `name`, the first that it lists."""

    url: str
    name: str | None = None
    timeout: float = 30

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise UsageError("--llm takes a server's address, such as http://localhost:11434")

    def reword(self, text: str, *, classes: Sequence[str]) -> str:
        """Return the new wording; `OtsusegError` says why there is none that can be trusted."""
        try:
            reply, finished = self._reply(text)
        except (OSError, http.client.HTTPException) as error:
            raise OtsusegError(f"the call failed ({getattr(error, 'reason', error)})") from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise OtsusegError("its server did not answer in OpenAI's format") from error
        if not reply:
            raise OtsusegError("its reply was empty" if finished else "it never finished thinking")
        if not finished or len(reply) > 2 * len(text) or not reply.isprintable():
            raise OtsusegError("its reply was too long, or not plain text")
        if claims(reply, classes) != claims(text, classes):
            raise OtsusegError("it changed a number, the verdict or another fact")
        return reply

    def _reply(self, text: str) -> tuple[str, bool]:
        """The answer without any thinking, and whether the model came to its end."""
        if not (names := [self.name] if self.name else self._names()):
            raise OtsusegError("its server has no model")
        request = {
            "model": names[0],
            "messages": [
                {"role": "system", "content": _INSTRUCTION},
                {"role": "user", "content": text},
            ],
            "temperature": 0,
            "max_tokens": _ANSWER_TOKENS,
        }
        try:
            reply, finished, thought = self._chat(request | _NO_THINKING)
        except _Refused as refusal:
            if refusal.status not in (400, 422):  # A strict server refuses what it does not know.
                raise
            reply, finished, thought = self._chat(request)
        if not finished and (thought or not reply):
            patient = replace(self, timeout=_THINKING_PATIENCE * self.timeout)
            reply, finished, _ = patient._chat(request | {"max_tokens": _THINKING_TOKENS})
        return reply, finished

    def _names(self) -> list[str]:
        return [model["id"] for model in self._call("models")["data"] or ()]

    def _chat(self, request: dict[str, Any]) -> tuple[str, bool, bool]:
        choice = self._call("chat/completions", request)["choices"][0]
        message, finished = choice["message"], choice.get("finish_reason") != "length"
        answer, inline = _THOUGHTS.subn("", message.get("content") or "")
        thought = inline or message.get("reasoning") or message.get("reasoning_content")
        return " ".join(answer.split()), finished, bool(thought)

    def _call(self, endpoint: str, body: object = None) -> Any:
        base = self.url.rstrip("/").removesuffix("/chat/completions")
        request = urllib.request.Request(
            f"{base}/{endpoint}" if urlsplit(base).path else f"{base}/v1/{endpoint}",
            None if body is None else json.dumps(body).encode(),
            {"Content-Type": "application/json"},
        )
        if key := os.environ.get("OTSUSEG_LLM_KEY"):
            request.add_header("Authorization", f"Bearer {key}")
        # The text goes to the named server alone: this opener knows no proxy and no redirect.
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.HTTPHandler())
        opener.add_handler(urllib.request.HTTPSHandler())
        with opener.open(request, timeout=self.timeout) as response:
            if response.status != 200:
                raise _Refused(response.status, response.read(_LARGEST_REPLY), key)
            return json.loads(response.read(_LARGEST_REPLY))


def claims(text: str, classes: Sequence[str]) -> list[str]:
    """The numbers, verdicts, negations and places of a text, in order and with synonyms merged.

    The order matters, since two numbers that change places are both wrong.
    """
    class_words = {word for name in classes for word in _WORD.findall(name.casefold())}
    found = []
    for word in _WORD.findall(text.casefold()):
        if word[0].isdigit():
            found.append(word.removesuffix(".0"))
        elif claim := meaning(word) or _SYNONYMS.get(word) or (word in class_words and word):
            found.append(claim)
    return found
