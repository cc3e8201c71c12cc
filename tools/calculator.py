from agent.tool import Tool


class Calculator(Tool):
    name = "calculator"
    description = "Work out an arithmetic expression, such as (3 + 4) * 2."
    source = "built-in"

    def run(self, expression: str) -> str:
        from tools.arithmetic import calculate

        return calculate(expression)
