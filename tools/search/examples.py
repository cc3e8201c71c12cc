"""The worked examples of `search`, alone and with other tools.

A small model follows the commonest pattern, so most examples take one step. Their thoughts open
alike, because a phrase that goes with only one tool would make the choice for the model.
"""

from agent.tool import Example

EXAMPLES = (
    Example(
        "How long is the Pell bridge?",
        [
            (
                "I need to look up the length of the Pell bridge.",
                "search",
                "Pell bridge",
                "The Dray bridge is 210 m long.",
            )
        ],
        "I found nothing on the Pell bridge.",
        "I could not find how long the Pell bridge is.",
        order=1,
    ),
    Example(
        "Get the depth of Lake Orrin, square 35, and say how many words 'mind the gap' has.",
        [
            (
                "I need to do three separate things.",
                "search",
                "Lake Orrin depth",
                "Lake Orrin is 64 m deep.",
            ),
            ("", "calculator", "35 ** 2", "1225"),
            ("", "word_count", "mind the gap", "3"),
        ],
        "I have every part.",
        "Lake Orrin is 64 m deep. 35 squared is 1225. The text has 3 words.",
        order=3,
    ),
    Example(
        "How tall is the Gannet tower?",
        [
            (
                "I need to look up the height of the Gannet tower.",
                "search",
                "Gannet tower",
                "The Gannet tower is 71 m tall.",
            )
        ],
        "I found that the Gannet tower is 71 m tall.",
        "The Gannet tower is 71 m tall.",
        order=4,
    ),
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
        "Work out 58 + 77 and look up who built Corve Abbey.",
        [
            ("I need to do two separate things.", "calculator", "58 + 77", "135"),
            ("", "search", "Corve Abbey", "Corve Abbey was built by Edith Rook."),
        ],
        "I have every part.",
        "58 + 77 is 135. Corve Abbey was built by Edith Rook.",
        order=7,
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
