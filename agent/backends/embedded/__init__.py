"""A model that runs on this machine, with no server to start and no key.

`backend` talks to llama.cpp, which `engine` keeps in a child process. `install` puts a model on
disk, and `../catalogue.py` finds it there.
"""

from agent.backends.embedded.backend import Embedded

__all__ = ["Embedded"]
