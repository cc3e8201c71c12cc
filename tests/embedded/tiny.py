"""A model of a few kilobytes for the real engine. Its weights are set by hand to say one thing."""

import json
import struct
import tempfile
from pathlib import Path

import gguf
import numpy as np

from agent.backends.embedded.convert import convert

ANSWER = "It works."
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
WIDTH, HEADS = 64, 2


def safetensors(tensors):
    header, data = {}, b""
    for name, values in tensors.items():
        raw = gguf.quantize(values.astype(np.float32), gguf.GGMLQuantizationType.BF16).tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def originals(says=f"Final Answer: {ANSWER}", *, family="llama", endless=False, layers=1):
    """The files of a publisher's repository. The layers add nothing, so a token follows from the
    one before it alone: `says` after any other, and then the end of the reply."""
    letters = list(gguf.vocab.bytes_to_unicode().values())
    pairs = [(a, b) for a in "Ġetaoinshr" for b in "etaoinshrdlcu"]  # so that prompts are shorter
    vocab = {text: id for id, text in enumerate([*letters, *map("".join, pairs)])}
    added = [
        {"id": len(vocab) + at, "content": text, "special": text != says}
        for at, text in enumerate(["<|im_start|>", "<|im_end|>", says])
    ]
    end, said = added[1]["id"], added[2]["id"]
    embedding, output = np.zeros((2, said + 1, WIDTH))
    embedding[:said, 0] = embedding[said, 1] = 1
    output[said, 0] = output[said if endless else end, 1] = 10
    ones, rows = np.ones(WIDTH), np.arange(WIDTH)[:, None] * np.ones(WIDTH)
    layer = {"input_layernorm": ones, "post_attention_layernorm": ones}
    layer |= {f"self_attn.{x}_proj": rows * (x != "o") / 64 for x in "qkvo"}
    layer |= {f"mlp.{x}_proj": rows * 0 for x in ("gate", "up", "down")}
    if family == "qwen3":
        layer |= {f"self_attn.{x}_norm": ones[: WIDTH // HEADS] for x in "qk"}
    tensors = {"model.embed_tokens": embedding, "lm_head": output, "model.norm": ones}
    tensors |= {f"model.layers.{n}.{k}": v for n in range(layers) for k, v in layer.items()}
    config = {
        "model_type": family,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": layers,
        "num_attention_heads": HEADS,
        "num_key_value_heads": HEADS,
        "max_position_embeddings": 8192,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10_000.0,
        "vocab_size": said + 1,
        "eos_token_id": end,
    }
    tokenizer = {"model": {"vocab": vocab, "merges": list(map(" ".join, pairs))}}
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer | {"added_tokens": added}).encode(),
        "tokenizer_config.json": json.dumps({"chat_template": TEMPLATE}).encode(),
        "model.safetensors": safetensors({f"{k}.weight": v for k, v in tensors.items()}),
    }


def model(path="tiny.gguf", *args, **options):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, data in originals(*args, **options).items():
            Path(folder, name).write_bytes(data)
        convert(Path(folder), path, "Q8_0", lambda done, total: None)
    return path
