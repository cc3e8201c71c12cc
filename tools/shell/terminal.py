"""Output as a terminal would show it: without colours, and without what was overwritten."""

import re

_PIECE = re.compile(
    r"\x1b\[(?P<count>[0-9]{0,4})[0-?]*[ -/]*(?P<code>[@-~])"
    r"|\x1b[]P_^][^\x07\x1b\n]*\x07?"  # a title or a link
    r"|\x1b[ -/]*[0-~]?|\x07"
    r"|(?P<text>[^\x1b\x07\r\n\b]+)|(?P<control>[\r\n\b])"
)
WIDEST = 500  # the last column that the cursor can be sent to


def as_shown(output: bytes | bytearray) -> str:
    """The screen has no edges, so nothing wraps or scrolls away."""
    lines: list[list[str]] = [[]]
    row = column = 0
    for piece in _PIECE.finditer(output.decode("utf-8", "replace")):
        line, count = lines[row], int(piece["count"] or 0)
        if text := piece["text"]:
            line += " " * (column - len(line))
            line[column : column + len(text)] = text
            column += len(text)
        match piece["code"] or piece["control"]:
            case "\n":
                row, column = row + 1, 0
                lines += [[]] * (row == len(lines))
            case "\r" | "G":
                column = min(max(count - 1, 0), WIDEST)
            case "\b" | "D":
                column = max(column - (count or 1), 0)
            case "C":
                column = max(column, min(column + (count or 1), WIDEST))
            case "A" | "F" as code:
                row, column = max(row - (count or 1), 0), column if code == "A" else 0
            case "B":
                row = min(row + (count or 1), len(lines) - 1)
            case "K":
                lines[row] = line[:column] if count == 0 else []
            case "J" if count == 0:
                del line[column:], lines[row + 1 :]
    return "\n".join(map("".join, lines))
