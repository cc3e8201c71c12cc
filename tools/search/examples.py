"""The worked examples of `search`. In each, a look-up feeds the next call."""

from agent.tool import Example

EXAMPLES = (
    Example(
        "How heavy are 6 crates of pears?",
        [
            (
                "I need to look up the weight of one crate.",
                "search",
                "crate of pears",
                "A crate of pears weighs 23 kg.",
            ),
            (
                "I found that a crate weighs 23 kg. Next I calculate it for 6.",
                "calculator",
                "6 * 23",
                "138",
            ),
        ],
        "The result is 138.",
        "6 crates of pears weigh 138 kg.",
        order=6,
    ),
    Example(
        "How old is the captain of the Marlin?",
        [
            (
                "I need to look up who the captain is.",
                "search",
                "captain of the Marlin",
                "The Marlin is commanded by Ines Okoro.",
            ),
            (
                "I found that the Marlin is commanded by Ines Okoro. Next I look up Ines Okoro.",
                "search",
                "Ines Okoro age",
                "Ines Okoro is 58 years old.",
            ),
        ],
        "I found that Ines Okoro is 58 years old.",
        "The captain of the Marlin, Ines Okoro, is 58 years old.",
        order=8,
    ),
)
