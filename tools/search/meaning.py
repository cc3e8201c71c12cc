"""The meaning of a text as a vector, from a small multilingual model: six layers of XLM-RoBERTa.

The publisher's weights are run with numpy, as they are. That needs no engine and no conversion.
"""

import functools
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from tokenizers import Tokenizer

from agent.backends.catalogue import EMBEDDING

LAYERS, HEADS = 6, 12
MOST_TOKENS = 256
WORDS = "embeddings.word_embeddings.weight"


def vector_of(text: str) -> bytes:
    return bytes(_encoder(EMBEDDING.file).vector(text).astype(np.float32).tobytes())


def similarities(query: str, vectors: dict[int, bytes]) -> dict[int, float]:
    wanted = np.frombuffer(vector_of(query), np.float32)
    matrix = np.frombuffer(b"".join(vectors.values()), np.float32).reshape(-1, len(wanted))
    return dict(zip(vectors, (matrix @ wanted).tolist(), strict=True))


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        tensors = SafetensorsLocal(folder / "model.safetensors").tensors
        stored = {name: t.mmap_bytes().reshape(*t.shape[:-1], -1) for name, t in tensors.items()}
        self._words = stored.pop(WORDS)  # most of the file, so its rows are read as needed
        self._weights = {name: _floats(data) for name, data in stored.items()}

    def vector(self, text: str) -> Any:
        """Of length 1, so that the product of two is their similarity."""
        ids = self._tokenizer.encode(text).ids[:MOST_TOKENS]
        places = self._weights["embeddings.position_embeddings.weight"][2 : len(ids) + 2]
        kind = self._weights["embeddings.token_type_embeddings.weight"][0]
        x = self._normed(_floats(self._words[ids]) + places + kind, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            seen = self._dense(self._attention(x, layer), f"{layer}.attention.output.dense")
            x = self._normed(x + seen, f"{layer}.attention.output")
            wide = self._dense(x, f"{layer}.intermediate.dense")
            wide *= 0.5 + 0.5 * np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide))  # GELU
            x = self._normed(x + self._dense(wide, f"{layer}.output.dense"), f"{layer}.output")
        return x[0] / np.linalg.norm(x[0])

    def _attention(self, x: Any, layer: str) -> Any:
        parts = (self._dense(x, f"{layer}.attention.self.{n}") for n in ("query", "key", "value"))
        query, key, value = (part.reshape(len(x), HEADS, -1).swapaxes(0, 1) for part in parts)
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        return (shares @ value / shares.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(x.shape)

    def _dense(self, x: Any, name: str) -> Any:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normed(self, x: Any, name: str) -> Any:
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return x * scale + shift


_encoder = functools.cache(Encoder)


def _floats(data: Any) -> Any:
    return gguf.dequantize(np.asarray(data), gguf.GGMLQuantizationType.BF16)
