"""Ask the engine how likely a reply's tokens were.

Nothing is recorded during a run. The model reads the reply again, one token at a time.
"""

import math
from collections.abc import AsyncGenerator
from typing import NamedTuple

from agent.backends.base import Request
from agent.backends.embedded.engine import Engine

MOST_TOKENS = 400  # of one reply
CANDIDATES = 20  # the chance of a token that is not among this many counts as 0


class Candidate(NamedTuple):
    text: str  # empty for the token that ends the reply
    chance: float


class Token(NamedTuple):
    before: str  # the reply up to here
    chosen: Candidate
    runners_up: list[Candidate]  # the likeliest first


async def tokens(engine: Engine, request: Request, reply: str) -> AsyncGenerator[Token]:
    prompt = await engine.prompt(request)
    ids = (await engine.ask("/tokenize", {"content": prompt, "add_special": True}))["tokens"]
    if prompt.endswith("\n"):  # the engine may repeat that as the start of the reply
        reply = reply.lstrip("\n")
    written = (await engine.ask("/tokenize", {"content": reply, "with_pieces": True}))["tokens"]
    before = b""
    for token in written[:MOST_TOKENS]:
        body = {"prompt": ids, "n_predict": 1, "n_probs": CANDIDATES, "temperature": 0}
        found = (await engine.ask("/completion", body)).get("completion_probabilities")
        top = found[0]["top_logprobs"] if found else []  # none, if it would start half a character
        others = {each["id"]: Candidate(each["token"], math.exp(each["logprob"])) for each in top}
        piece = token["piece"]  # a list of bytes, if it is only part of a character
        data = piece.encode() if isinstance(piece, str) else bytes(piece)
        chance = others.pop(token["id"], Candidate("", 0)).chance
        chosen = Candidate(data.decode(errors="replace"), chance)
        yield Token(before.decode(errors="ignore"), chosen, list(others.values()))
        ids, before = [*ids, token["id"]], before + data
