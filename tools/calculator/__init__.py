"""The `calculator` tool."""

from agent.tool import Example, Tool
from tools.calculator.arithmetic import calculate

EXAMPLES = (
    Example(
        "Share 936 stamps among 8 albums.",
        [("I need to divide 936 by 8.", "calculator", "936 / 8", "117")],
        "The result is 117.",
        "Each album gets 117 stamps.",
        order=3,
    ),
)


class Calculator(Tool):
    name = "calculator"
    description = "Work out an arithmetic expression, such as (3 + 4) * 2."
    source = "built-in"
    examples = EXAMPLES
    advice = "If it is a calculation, use calculator."
    calculates = True

    def run(self, expression: str) -> str:
        return calculate(expression)
