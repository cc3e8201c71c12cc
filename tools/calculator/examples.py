"""The calculator's worked example."""

from agent.tool import Example

EXAMPLES = (
    Example(
        "Share 936 stamps among 8 albums.",
        [("I need to divide 936 by 8.", "calculator", "936 / 8", "117")],
        "The result is 117.",
        "Each album gets 117 stamps.",
        order=3,
    ),
)
