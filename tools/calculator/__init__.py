"""The `calculator` tool."""

from agent.tool import Tool
from tools.calculator.examples import EXAMPLES


class Calculator(Tool):
    name = "calculator"
    description = "Work out an arithmetic expression, such as (3 + 4) * 2."
    source = "built-in"
    examples = EXAMPLES
    advice = "If it is a calculation, use calculator."
    calculates = True

    def run(self, expression: str) -> str:
        from tools.calculator.arithmetic import calculate

        return calculate(expression)
