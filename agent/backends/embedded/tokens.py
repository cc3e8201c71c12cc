"""Ask the engine for a prompt as the model reads it, and for how likely a reply's tokens were.

Nothing is recorded during a run. The model reads the reply again, one token at a time.
"""

import math
from collections.abc import AsyncGenerator
from typing import Any, NamedTuple

from agent.backends.base import BackendError, Request
from agent.backends.chat import conversation
from agent.backends.embedded.engine import Engine
from agent.backends.wire import http
from agent.threads import in_thread

MOST_TOKENS = 400  # of one reply
CANDIDATES = 20  # the chance of a token that is not among this many counts as 0
WAIT = 600.0  # seconds; the engine may have to read the prompt again


class Candidate(NamedTuple):
    text: str  # empty for the token that ends the reply
    chance: float


class Token(NamedTuple):
    before: str  # the reply up to here
    chosen: Candidate
    runners_up: list[Candidate]  # the likeliest first


async def raw_prompt(engine: Engine, request: Request) -> str:
    return http.string((await _ask(engine, "/apply-template", conversation(request)))["prompt"])


async def tokens(engine: Engine, request: Request, reply: str) -> AsyncGenerator[Token]:
    prompt = await raw_prompt(engine, request)
    ids = (await _ask(engine, "/tokenize", {"content": prompt, "add_special": True}))["tokens"]
    if prompt.endswith("\n"):  # the engine may repeat that as the start of the reply
        reply = reply.lstrip("\n")
    written = (await _ask(engine, "/tokenize", {"content": reply, "with_pieces": True}))["tokens"]
    before = b""
    for token in written[:MOST_TOKENS]:
        body = {"prompt": ids, "n_predict": 1, "n_probs": CANDIDATES, "temperature": 0}
        found = (await _ask(engine, "/completion", body)).get("completion_probabilities")
        top = found[0]["top_logprobs"] if found else []  # none, if it would start half a character
        others = {each["id"]: Candidate(each["token"], math.exp(each["logprob"])) for each in top}
        piece = token["piece"]  # a list of bytes, if it is only part of a character
        data = piece.encode() if isinstance(piece, str) else bytes(piece)
        chance = others.pop(token["id"], Candidate("", 0)).chance
        chosen = Candidate(data.decode(errors="replace"), chance)
        yield Token(before.decode(errors="ignore"), chosen, list(others.values()))
        ids, before = [*ids, token["id"]], before + data


async def _ask(engine: Engine, path: str, body: dict[str, Any]) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {engine.key}"}
    async with await in_thread(http.client, engine.url, headers=headers) as client:
        if answer := await http.ask(client, f"{engine.url}{path}", WAIT, body):
            return answer
    raise BackendError(f"The engine did not answer. Its log is {engine.log}.")
