import random

import pytest

from tui.present.markdown import parser


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4",
        "2**3**4",
        "2 * 3 * 4",
        "(1+2)*(3+4)*(5+6)",
        "a*b + c*d",
        "5%*2*x",
        "src/*/*.py and lib/**/*.js",
        "__init__.py and snake_case_name",
        "[1]: https://example.com",
        "[run](javascript:alert(1))",
        "[up](../other)",
        r"C:\Users\me\.config and \\server\share",
        r"\d+\.\d+ \(a\) \[b\]",
        r"C:\*.txt D:\*.txt \_a\_",
    ],
)
def test_text_that_only_looks_like_markdown_stays(text):
    assert parser().render(text) == f"<p>{text}</p>\n"


def test_any_product_keeps_its_asterisks():
    rng, markdown = random.Random(7), parser()
    for _ in range(300):
        terms = rng.choices(["2", "1.5", "x", "(a+b)", "n2", "-3"], k=rng.randint(2, 6))
        text = terms[0] + "".join(rng.choice(["*", "**", " * "]) + term for term in terms[1:])
        assert markdown.renderInline(text) == text


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**2*3*4** is *24*.", "<strong>2*3*4</strong> is <em>24</em>."),
        ("in **/var/lib/**.", "in <strong>/var/lib/</strong>."),
        ("首都是**罗马**。", "首都是<strong>罗马</strong>。"),
        ("<b>x</b>", "&lt;b&gt;x&lt;/b&gt;"),
        ("![a](https://example.com/a.png)", '!<a href="https://example.com/a.png">a</a>'),
    ],
)
def test_markdown(text, html):
    assert parser().renderInline(text) == html


def test_a_single_newline_is_a_break_in_the_tokens():
    children = parser().parse("one\ntwo")[1].children
    assert [token.type for token in children] == ["text", "hardbreak", "text"]


@pytest.mark.parametrize("margin", ["", "> "])
@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| `ps aux | grep pg` | last |", ["`ps aux | grep pg`", "last"]),
        ("a | ``b | `c` ``", ["a", "``b | `c` ``"]),
        ("| a | b | c |", ["a", "b | c"]),
        (r"| a \| b | `c|d` \|", ["a | b", "`c|d` |"]),
        ("| ` | ` |", ["`", "`"]),
    ],
)
def test_a_row_loses_no_cell(margin, row, cells):
    tokens = parser().parse("\n".join(margin + line for line in ("| x | y |", "|-|-|", row)))
    assert [token.content for token in tokens if token.type == "inline"] == ["x", "y", *cells]
