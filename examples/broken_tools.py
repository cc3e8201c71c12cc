from agent import tool


@tool
def mean(numbers: list[float]) -> float:
    """The mean of some numbers."""
    return sum(numbers) / (len(numbers) - 1)
