"""The built-in tools, one to a file, and the MCP client."""

import os
import sys

# Python prefers this package to a project's own `tools` folder that has no __init__.py. So that
# such a project still works once we are installed, its folder is searched too, in the path's order.
_ours = os.path.realpath(os.path.dirname(__file__))
_folders = filter(os.path.isdir, (os.path.realpath(os.path.join(p, "tools")) for p in sys.path))
__path__ = [*(f for f in _folders if f == _ours or not os.path.isfile(f"{f}/__init__.py")), _ours]
