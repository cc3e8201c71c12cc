"""The worked examples of the file tools."""

from agent.tool import Example

READING = Example(
    "When does the ferry leave, according to trip.txt?",
    [
        (
            "I need to read trip.txt.",
            "read_file",
            "trip.txt",
            "Pack boots.\nThe ferry leaves at 8:15.",
        )
    ],
    "The file has it.",
    "The ferry leaves at 8:15.",
    order=2,
)
EDITING = Example(
    "Mend the wrong word in hours.md.",
    [
        ("I need to read hours.md first.", "read_file", "hours.md", "# Hours\nClosed on Sundya."),
        (
            '"Sundya" is wrong. I replace only that.',
            "edit_file",
            {"path": "hours.md", "old": "Sundya", "new": "Sunday"},
            "The file was changed.",
        ),
    ],
    "It is done.",
    'I changed "Sundya" to "Sunday" in hours.md.',
    order=4,
)
