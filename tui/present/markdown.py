"""How an answer's Markdown is read, in the app and in the browser."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

# Marks that are not emphasis: 2*3*4, (a+b)**2, src/*/*.py and __init__.
_LITERAL = re.compile(r"(?<=[A-Za-z0-9)\]%])\*+(?=[A-Za-z0-9(])|(?<=/)\*+(?=/|\.\w)|__+")
_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_LINK.match(url))


def parser() -> MarkdownIt:
    """No HTML, no images, web links only. Arithmetic keeps its asterisks, and lines their ends."""
    markdown = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
    markdown.disable(["image", "reference"])  # a reference would hide a line such as `[1]: URL`
    markdown.inline.ruler.before("emphasis", "literal", _literal)
    markdown.core.ruler.push("keep_lines", _keep_lines)
    return markdown


def _literal(state: StateInline, silent: bool) -> bool:
    match = _LITERAL.match(state.src, state.pos, state.posMax)
    if match:
        state.pending += "" if silent else match[0]
        state.pos = match.end()
    return bool(match)


def _keep_lines(state: StateCore) -> None:
    """In the tokens, since the `breaks` option only reaches the HTML renderer."""
    for block in state.tokens:
        for token in block.children or ():
            if token.type == "softbreak":
                token.type = "hardbreak"
