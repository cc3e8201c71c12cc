"""How an answer's Markdown is read, in the app and in the browser."""

import re
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import getLine, table
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from tui.present.cards import HUNK

# Marks that are not emphasis: 2*3*4, (a+b)**2, src/*/*.py, __init__ and C:\*.
_LITERAL = re.compile(r"(?<=[A-Za-z0-9)\]%])\*+(?=[A-Za-z0-9(])|(?<=/)\*+(?=/|\.\w)|__+|\\[*_]+")
_CELL = re.compile(r"\|((?:\\\||``.+?``|`[^`]*`|[^|])*)")  # a bar in code does not end it
_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_LINK.match(url))


def parser() -> MarkdownIt:
    """No HTML, no images, web links only. Arithmetic keeps its asterisks, and lines their ends."""
    markdown = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
    markdown.disable(["image", "reference"])  # a reference would hide a line such as `[1]: URL`
    markdown.disable(["escape", "entity"])  # they would change paths, patterns and `&lt;`
    markdown.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    markdown.inline.ruler.before("emphasis", "literal", _literal)
    markdown.core.ruler.push("keep_lines", _keep_lines)
    markdown.core.ruler.push("keep_numbers", _keep_numbers)
    return markdown


def _literal(state: StateInline, silent: bool) -> bool:
    match = _LITERAL.match(state.src, state.pos, state.posMax)
    if match:
        state.pending += "" if silent else match[0]
        state.pos = match.end()
    return bool(match)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Markdown drops the end of a row with too many bars. Here the last cell takes it."""
    first = len(state.tokens)
    found = table(state, start, end, silent)
    inline = (token for token in state.tokens[first:] if token.type == "inline")
    for lines, tokens in groupby(inline, lambda token: token.map or []):
        row = getLine(state, lines[0]).strip().removeprefix("|")
        row, cells = re.sub(r"(?<!\\)\|$", "", row), list(tokens)
        if row.count("|") - row.count(r"\|") >= len(cells):
            texts, last = _CELL.findall(f"|{row}"), len(cells) - 1
            for at, cell in enumerate(cells):
                text = "|".join(texts[at : None if at == last else at + 1])
                cell.content = text.strip().replace(r"\|", "|")
    return found


def _keep_lines(state: StateCore) -> None:
    """In the tokens, since the `breaks` option only reaches the HTML renderer."""
    for block in state.tokens:
        if block.type == "fence" and HUNK.search(block.content):
            block.info = "diff"  # whatever the model has called it
        for token in block.children or ():
            if token.type == "softbreak":
                token.type = "hardbreak"


def _keep_numbers(state: StateCore) -> None:
    """Markdown counts on from a list's first number. Here any other number starts a new list."""
    tokens: list[Token] = []
    due: dict[int, int] = {}  # the next number, by depth
    for token in state.tokens:
        if token.type == "list_item_open" and token.info:
            number = int(token.info)
            if tokens[-1].type == "list_item_close" and due[token.level] != number:
                tokens.append(Token("ordered_list_close", "ol", -1))
                tokens.append(Token("ordered_list_open", "ol", 1, {"start": number}))
            due[token.level] = number + 1
        tokens.append(token)
    state.tokens[:] = tokens
