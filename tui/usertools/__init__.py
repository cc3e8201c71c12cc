"""The user's own tools, from the files given with `--tools`.

Their code runs in a worker process, so that it cannot hang, crash or draw on ours. `worker.py` is
our end of that, `server.py` is the other end, and `loading.py` finds the tools in a file.
"""
