"""Have a language model reword an explanation, and check that it changed no fact."""

import http.client
import json
import os
import re
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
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
        request = {
            "messages": [
                {"role": "system", "content": _INSTRUCTION},
                {"role": "user", "content": text},
            ],
            "temperature": 0,
            "max_tokens": 300,
        }
        try:
            name = self.name or self._call("models")["data"][0]["id"]
            choice = self._call("chat/completions", request | {"model": name})["choices"][0]
            reply = " ".join(choice["message"]["content"].split())
        except (OSError, http.client.HTTPException) as error:
            raise OtsusegError(f"the call failed ({getattr(error, 'reason', error)})") from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise OtsusegError("its server did not answer in OpenAI's format") from error
        too_long = choice.get("finish_reason") == "length" or len(reply) > 2 * len(text)
        if too_long or not reply.isprintable():
            raise OtsusegError("its reply was too long, or not plain text")
        if claims(reply, classes) != claims(text, classes):
            raise OtsusegError("it changed a number, the verdict or another fact")
        return reply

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
                raise OtsusegError(f"its server answered with status {response.status}")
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
