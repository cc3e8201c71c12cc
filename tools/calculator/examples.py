"""The calculator's worked examples. `tools/search/examples.py` says how they were chosen."""

from agent.tool import Example

EXAMPLES = (
    Example(
        "Share 936 stamps among 8 albums.",
        [("I need to divide 936 by 8.", "calculator", "936 / 8", "117")],
        "The result is 117.",
        "Each album gets 117 stamps.",
        order=2,
    ),
    Example(
        "What is 14 * (9 - 3)?",
        [("I need to calculate it.", "calculator", "14 * (9 - 3)", "84")],
        "The result is 84.",
        "14 * (9 - 3) is 84.",
        order=5,
    ),
)
