"""Arithmetic as people write it, put into Python's spelling. What has two meanings is refused."""

import re
import unicodedata

from agent.support.text import clip
from agent.tool import ToolError

HOW = "Use only numbers, + - * / ^ ( ) and functions such as sqrt."
_THOUSANDS = r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?!\d)"
# In the brackets of these, a comma may part two arguments.
_SEVERAL_ARGUMENTS = "max min sum mean gcd lcm pow hypot atan2 comb perm"
_ONE_OR_TWO = "round log"
_NUMBER = r"(?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_SIGNS = str.maketrans(
    {"^": "**", "×": "*", "·": "*", "⋅": "*", "÷": "/", "⁄": "/", "−": "-", "–": "-", "π": "pi"}
    | dict.fromkeys("$€£¥", "")
)
_AMBIGUOUS = (
    (  # 200 + 10% is 220 or 200.1. Both readings agree on (1 + 10%).
        rf"(?<=[\d)])(?<!\(1)(?<!^1) ?[-+] ?{_NUMBER} ?% ?(?:[-+),=?]|$)",
        "a percentage of what? Write it out, as in 200 + 200 * 10 / 100.",
    ),
    (r"\d%[-+][\d.(]", "% may be a percentage or a remainder. Write 10 / 100, or use mod."),
    (r"(?<![\w.])0x[\da-f]", "that may be hexadecimal, or 0 times a number. Use decimals and *."),
)
_SPELLINGS = (
    (r"\bmath\.|[\s=?]+$", ""),
    (r"(?<=[\d)]) ?x ?(?=[-\d(.])", "*"),
    (r"\bmod\b", "%"),
    (rf"({_NUMBER}) ?% ?of\b", r"(\1/100)*"),
    (rf"({_NUMBER}) ?%(?= ?(?:[*/)]|[-+] |$))", r"(\1/100)"),
    (rf"({_NUMBER})!(?!!)", r"factorial(\1)"),
    (rf"√ ?({_NUMBER})", r"sqrt(\1)"),
    ("√", "sqrt"),
    (r"(?<![\w.])(\d[\d.]*) ?(?=\(|pi\b)", r"\1*"),
    (r"\) ?\(", ")*("),
    (r"(?<![\w.])0+(?=\d)", ""),
)


def as_python(expression: str, names: set[str]) -> str:
    text = re.sub("⁻?[⁰¹²³⁴-⁹]+", r"^(\g<0>)", expression)
    text = re.sub(r"(\d*)([¼-¾⅐-⅞])", lambda m: f"({m[1] or 0}+{m[2]})", text)
    text = " ".join(unicodedata.normalize("NFKC", text).lower().translate(_SIGNS).split())
    text = _without_thousands(text)
    for pattern, problem in _AMBIGUOUS:
        if re.search(pattern, text):
            raise ToolError(problem)
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    for token in re.findall(rf"{_NUMBER}|([^\W\d]\w*|[^-+*/%(),\[\] ])", text):
        if token and token not in names:
            raise ToolError(f"{clip(token, 40)!r} is not a number. {HOW}")
    return text.strip()


def _without_thousands(text: str) -> str:
    """1,000 is a thousand. But in max(100,200) the comma parts two arguments."""
    calls = [("", 0)]  # the brackets that are open: each with its function, and where it starts

    def read(match: re.Match[str]) -> str:
        token = match[0]
        if token.endswith(("(", "[")):
            # In sum([1, 2]) the inner brackets hold the arguments.
            inner = not text[calls[-1][1] : match.start()].strip() and token in "(["
            calls.append((calls[-1][0] if inner else token[:-1].strip(), match.end()))
        elif token in ")]":
            calls[1:] = calls[1:-1]
        elif calls[-1][0] not in f"{_SEVERAL_ARGUMENTS} {_ONE_OR_TWO}".split():
            return token.replace(",", "")
        elif not _only_separates(token, *calls[-1], text):
            raise ToolError(
                f"{token} may be one number or two. Inside a function, write a number without "
                "commas, and put a space after each comma between numbers."
            )
        return token

    return re.sub(rf"(?:[a-z]\w+ ?)?\(|[\[\])]|{_THOUSANDS}", read, text)


def _only_separates(token: str, function: str, start: int, text: str) -> bool:
    """True of max(100,200): only numbers and bare commas, where one number makes no sense."""
    plain_list = re.match(r"[\d.]+(?:,[\d.]+)+[)\]]", text[start:])
    return bool(plain_list) and ",0" not in token and function not in _ONE_OR_TWO.split()
