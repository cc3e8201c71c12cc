"""The `calculator` tool. It evaluates arithmetic by walking its syntax tree.

Numbers are exact fractions, so 0.1 + 0.2 is 0.3. They become floats only if a function needs it.
"""

import ast
import math
import operator
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from agent.tool import Example, Tool, ToolError
from tools.calculator.notation import HOW, as_python

EXAMPLES = (
    Example(
        "Share 936 stamps among 8 albums.",
        [("I need to divide 936 by 8.", "calculator", "936 / 8", "117")],
        "The result is 117.",
        "Each album gets 117 stamps.",
        order=3,
    ),
)
LONGEST = 2_000  # characters of an expression
DIGITS = 4_000  # the most digits in any number, intermediate results included
SIGNIFICANT = 12  # digits shown of a result that is not exact
TOO_BIG = "the result is too large to work out."

Number = Fraction | float


class Calculator(Tool):
    name = "calculator"
    description = "Work out an arithmetic expression, such as (3 + 4) * 2."
    source = "built-in"
    examples = EXAMPLES
    advice = "If it is a calculation, use calculator."

    def run(self, expression: str) -> str:
        return calculate(expression)


def _whole(value: Number) -> int:
    if value != int(value):
        raise ValueError
    return int(value)


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1:
        size = math.log10(max(abs(base.numerator), base.denominator))
        if size * abs(exponent.numerator) <= DIGITS:
            return base ** int(exponent)
    if base == 0 and exponent < 0:
        raise ZeroDivisionError
    result = math.pow(base, exponent)
    if base and not result:
        raise ToolError("the result is too small to work out.")
    return result


def _round(value: Number, places: Number = 0) -> Number:
    """Round halves away from zero, as at school: 2.5 gives 3. Python's own `round` gives 2."""
    if abs(_whole(places)) > DIGITS:
        raise OverflowError
    scale = Fraction(10) ** _whole(places)
    size = math.floor(abs(Fraction(str(value))) * scale + Fraction(1, 2)) / scale
    return -size if value < 0 else size


def _sqrt(value: Number) -> Number:
    if isinstance(value, Fraction):
        root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
        if root * root == value:
            return root
    return math.sqrt(value)


def _on_integers(
    function: Callable[..., int], factors: Callable[..., int] = lambda *values: 0
) -> Callable[..., int]:
    """`factors` says how many numbers it multiplies, so that a huge result is never computed."""

    def apply(*values: Number) -> int:
        whole = list(map(_whole, values))
        if (count := factors(*whole)) > 0 and count * math.log10(max(whole[0], 1)) > 5 * DIGITS:
            raise OverflowError
        return function(*whole)

    return apply


def _snapped_to_zero(function: Callable[[float], float]) -> Callable[[float], float]:
    """Wrap sin, cos or tan so that a tiny rounding error becomes 0.

    The float pi is not exact, so sin(pi) would otherwise be 1.2e-16.
    """
    return lambda angle: 0.0 if abs(angle) > 1 and abs(function(angle)) < 1e-14 else function(angle)


_PLAIN = "asin acos atan atan2 sinh cosh tanh exp log log2 log10 cbrt hypot floor ceil trunc"
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in [*_PLAIN.split(), "degrees", "radians"]},
    **{name: _snapped_to_zero(getattr(math, name)) for name in ("sin", "cos", "tan")},
    "abs": abs,
    "comb": _on_integers(math.comb, lambda n, k: min(k, n - k)),
    "factorial": _on_integers(math.factorial, lambda n: n),
    "gcd": _on_integers(math.gcd),
    "int": math.trunc,
    "lcm": lambda a, b: math.lcm(_whole(a), _whole(b)),
    "ln": math.log,
    "max": lambda *values: max(values),
    "mean": lambda *values: sum(values) / len(values),
    "min": lambda *values: min(values),
    "perm": _on_integers(math.perm, lambda n, k: k),
    "pow": _power,
    "round": _round,
    "sqrt": _sqrt,
    "sum": lambda *values: sum(values),
}
CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def calculate(expression: str) -> str:
    if len(expression) > LONGEST:
        raise ToolError(f"the expression is over {LONGEST:,} characters. Work it out in parts.")
    source = as_python(expression, {*FUNCTIONS, *CONSTANTS})
    try:
        return _text(_value(ast.parse(source, mode="eval").body, source))
    except SyntaxError:
        raise ToolError(f"that is not a whole expression. {HOW}") from None
    except ZeroDivisionError:
        raise ToolError("division by zero.") from None
    except OverflowError:
        raise ToolError(TOO_BIG) from None
    except ValueError:
        raise ToolError("the result is not defined for those numbers.") from None
    except TypeError:
        raise ToolError("a function has the wrong number of arguments.") from None
    except (RecursionError, MemoryError):
        raise ToolError("the expression is too deeply nested. Work it out in parts.") from None


def _value(node: ast.expr, source: str) -> Number:
    match node:
        case ast.Constant(int() | float()):
            written = Decimal(source[node.col_offset : node.end_col_offset], Context(traps=[]))
            if abs(written.adjusted()) > DIGITS or not written.is_finite():
                raise OverflowError
            result: Any = Fraction(written)
        case ast.Name(name) if name in CONSTANTS:
            result = CONSTANTS[name]
        case ast.UnaryOp(sign, operand):
            result = OPERATORS[type(sign)](_value(operand, source))
        case ast.BinOp(left, sign, right):
            result = OPERATORS[type(sign)](_value(left, source), _value(right, source))
        case ast.Call(ast.Name(name), [ast.List(items) | ast.Tuple(items)] | items, []) if (
            name in FUNCTIONS
        ):
            result = FUNCTIONS[name](*(_value(item, source) for item in items))
        case ast.Tuple():
            raise ToolError("give one expression, with a point for decimals, as in 1.5 * 2.")
        case _:
            raise SyntaxError
    if isinstance(result, float):
        if not math.isfinite(result):
            raise OverflowError
        return result
    exact = Fraction(result)
    if max(abs(exact.numerator), exact.denominator).bit_length() > DIGITS * math.log2(10) + 1:
        raise OverflowError
    return exact


def _text(value: Number) -> str:
    if isinstance(value, float):
        return f"{value + 0.0:.{SIGNIFICANT if abs(value) < 1e9 else 15}g}"
    if value.denominator == 1:
        return str(value.numerator)
    digits = max(SIGNIFICANT, len(str(abs(int(value)))) + 4)
    shown = Context(digits + 18).divide(value.numerator, value.denominator)
    if shown != value:  # too many decimals to show exactly, as in 1/3
        shown = shown.normalize(Context(digits))
    return f"{shown:f}" if shown.adjusted() > -12 else f"{shown:e}"
