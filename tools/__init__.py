"""The built-in tools, one to a file, and the MCP client."""

import os
import sys

# Python prefers this package to a project's own `tools` folder that has no __init__.py. So that
# such a project still works once we are installed, its folder is searched too, and first.
_folders = (os.path.realpath(os.path.join(entry, "tools")) for entry in sys.path)
__path__ = [
    *(f for f in _folders if os.path.isdir(f) and not os.path.isfile(f"{f}/__init__.py")),
    *__path__,
]
