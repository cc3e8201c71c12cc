"""Make a GGUF file from a publisher's safetensors, for hubs that hold no GGUF of a model.

Tensors are converted one at a time, so a model never has to fit in memory.
"""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from gguf.utility import LocalTensor, SafetensorsLocal

from agent.support.files import InputError

# By `model_type` in config.json: the architecture, and how its tokenizer splits text into words.
FAMILIES = {
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
    "qwen3": (gguf.MODEL_ARCH.QWEN3, "qwen2"),
}
ROWS = 1024  # of a tensor, that are in memory as floats at one time


def convert(folder: Path, target: Path, quant: str, report: Callable[[int, int], None]) -> None:
    """Convert the model in `folder`. `report` gets the bytes done and their total."""
    config = json.loads((folder / "config.json").read_bytes())
    if config.get("model_type") not in FAMILIES:
        raise InputError(f"A {config.get('model_type')} model cannot be converted. Use its GGUF.")
    architecture, splitter = FAMILIES[config["model_type"]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = {
        str(names.get_name(name, try_suffixes=(".weight",))): tensor
        for shard in sorted(folder.glob("*.safetensors"))
        for name, tensor in SafetensorsLocal(shard).tensors.items()
    }
    types = {name: _type_for(name, tensor, Type[quant]) for name, tensor in tensors.items()}

    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe_model(writer, config)
    _describe_tokenizer(writer, folder, config["vocab_size"], splitter)
    for name, tensor in tensors.items():
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, types[name]))
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, types[name])
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        done, total = 0, sum(tensor.data_range.size for tensor in tensors.values())
        for name, tensor in tensors.items():
            writer.write_tensor_data(_reordered(name, _quantised(tensor, types[name]), config))
            done += tensor.data_range.size
            report(done, total)
    finally:
        writer.close()


def _type_for(name: str, tensor: LocalTensor, quant: Type) -> Type:
    if len(tensor.shape) == 1:
        return Type.F32
    # These two choose the next token, and suffer most from rounding.
    return Type.Q8_0 if name in ("token_embd.weight", "output.weight") else quant


def _quantised(tensor: LocalTensor, wanted: Type) -> np.ndarray:
    stored = tensor.mmap_bytes().reshape(math.prod(tensor.shape[:-1]), -1)
    floats = (
        gguf.dequantize(np.asarray(stored[at : at + ROWS]), Type[tensor.dtype])
        for at in range(0, len(stored), ROWS)
    )
    return np.concatenate([gguf.quantize(part, wanted) for part in floats])


def _reordered(name: str, rows: np.ndarray, config: dict[str, Any]) -> np.ndarray:
    """llama.cpp wants the two halves of each attention head interleaved, except for Qwen."""
    counts = {"attn_q": "num_attention_heads", "attn_k": "num_key_value_heads"}
    count = counts.get(name.split(".")[-2])
    if count is None or config["model_type"] == "qwen3":
        return rows
    halves = np.arange(len(rows)).reshape(config[count], 2, -1)
    return np.take(rows, halves.swapaxes(1, 2).ravel(), axis=0)


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, size: int, splitter: str) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    texts = [f"[unused {id}]" for id in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, id in tokenizer["model"]["vocab"].items():
        texts[id], kinds[id] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        texts[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    special = gguf.SpecialVocab(folder, load_merges=True)  # also reads the chat template
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)
