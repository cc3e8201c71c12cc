import random
import warnings

import pytest

from agent import ToolError
from tests.tools.helpers import error, text
from tools.calculator import Calculator
from tools.word_count import WordCount

RESULTS = {
    "144 / 12": "12",
    "0.1 + 0.2": "0.3",
    "1 / 3": "0.333333333333",
    "1 / 3 * 3": "1",
    "2 ^ 100": str(2**100),
    "10**30 / 3": "333333333333333333333333333333.3333",
    "123456789.123456789 * 10": "1234567891.23456789",
    "2 + 3 ^ 2 × 4 ÷ 6 − 1": "7",
    "-2 ^ 2": "-4",
    "2 ^ -2": "0.25",
    "(-1) ^ (10 ^ 100 + 1)": "-1",
    "1.0000001 ^ 10000000": "2.71828169413",
    "1,411,381 + $1,000.50": "1412381.5",
    "max(100,200) + sqrt(10,000)": "300",
    "sum([1, 2, 3]) + mean(2, 4)": "9",
    "15% of 80": "12",
    "80 * 15%": "12",
    "17 % 5 + 17 mod 5 + 17 // 5": "7",
    "19 x 47 =": "893",
    "5! + 3² + √16 + 2(3 + 1) + 1½": "142.5",
    "08 + 1.05 + 1e3 + 1_000": "2009.05",
    "round(2.5) + round(2.675, 2) + round(-0.5)": "4.68",
    "Math.sqrt(2)": "1.41421356237",
    "sqrt(10^100)": str(10**50),
    "sin(pi) + log10(1000) + ln(e)": "4",
    "comb(52, 5) + gcd(12, 18)": "2598966",
    "１２＋１": "13",
}


@pytest.mark.parametrize("expression", RESULTS)
async def test_results(expression):
    assert await text(Calculator(), expression) == RESULTS[expression]


@pytest.mark.parametrize(
    ("expression", "says"),
    [
        *((big, "too large") for big in ["9**9**9", "9^9^9^9", "1e999999999", "1e" + "9" * 30]),
        *((big, "too large") for big in ["factorial(10^9)", "comb(10^9, 10^8)", "exp(1000)"]),
        *((big, "too large") for big in ["round(1, 10^9)", "10^3000 * 10^3000", "pow(9, 9^9)"]),
        ("9 ^ -9 ^ 9", "too small"),
        ("1 / 0", "division by zero"),
        ("sqrt(-1)", "not defined"),
        ("(-8) ^ 0.5", "not defined"),
        ("price * 19", "'price' is not a number"),
        ("__import__('os')", "is not a number"),
        ("pi.real", "is not a number"),
        ("1,5 + 2", "point for decimals"),
        ("max(1,000, 5)", "without commas"),
        ("200 + 10%", "percentage of what"),
        ("", "not a whole expression"),
        ("sqrt(1, 2)", "number of arguments"),
        ("1+" * 2000, "over 2,000 characters"),
        ("-" * 1990 + "1", "nested"),
    ],
    ids=lambda value: value[:20],
)
async def test_refusals(expression, says):
    assert says in await error(Calculator(), expression)


def test_any_text_gives_a_number_or_a_tool_error():
    pieces = [*"0179.,()[]+-*/%^!x√² ej", "sqrt(", "max(", "round(", "comb(", "pi", "1e308", "if"]
    chance, results = random.Random(1), 0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(5000):
            try:
                float(Calculator().run("".join(chance.choices(pieces, k=chance.randint(1, 7)))))
            except ToolError:
                continue
            results += 1
    assert results > 100
    assert not caught


@pytest.mark.parametrize(
    ("words", "count"),
    [("Creating Digital Experiences", 3), ("", 0), ("it's well-known —\u00a0très\nbien !", 4)],
)
async def test_word_count(words, count):
    assert await text(WordCount(), words) == str(count)
