"""A model that runs on this machine, with no server to start and no key.

`backend` talks to llama.cpp, which `engine` keeps in a child process. `models` knows the
catalogue and what is on disk, and `install` puts a model there.
"""

from agent.backends.embedded.backend import Embedded

__all__ = ["Embedded"]
