"""The child process: llama.cpp's server. This is the only file that imports the engine.

It reads its options as one line of JSON, so that the key is in no command line or environment.
It prints its address, and lives until its standard input closes. The system closes that when the
parent ends, however it ends.
"""

import json
import os
import sys
import threading
import time
from typing import Any


def parameters(options: dict[str, Any]) -> Any:
    """docs/embedded.md has the measurements behind these values."""
    import xllamacpp as llama

    params = llama.CommonParams()
    params.model.path = options["file"]
    params.n_ctx = options["window"]
    params.api_keys = [options["key"]]
    params.slot_save_path = options["caches"]
    params.hostnames, params.port, params.ui = ["127.0.0.1"], 0, False
    params.n_parallel = 1
    params.cache_ram_mib = 0  # or it keeps up to 8 GB of earlier conversations
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = options["threads"]
    params.warmup = False

    # Guess the next few tokens from where the last two stood before, and check them in one pass.
    params.speculative.types = [llama.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_MAP_K]
    params.speculative.ngram_map_k.size_n = 2
    params.speculative.ngram_map_k.size_m = 3

    # With a GPU, llama.cpp puts as much of the model there as fits, and its defaults are right.
    if not any("GPU" in device["type"].name for device in llama.get_device_info()):
        params.fit_params = False
        params.flash_attn_type = llama.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        params.n_batch = params.n_ubatch = 16  # a request can be stopped only between batches
    return params


def serve(options: dict[str, Any]) -> None:
    import xllamacpp

    try:
        server = xllamacpp.Server(parameters(options))
    except RuntimeError:
        # The reason is in llama.cpp's log, which a thread of its own writes and nothing flushes.
        time.sleep(0.5)
        raise
    print(server.listening_address, flush=True)
    threading.Event().wait()


def end_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    options = json.loads(sys.stdin.readline())
    threading.Thread(target=end_with_parent, daemon=True).start()
    serve(options)
