"""The worked examples for `search`, `calculator` and `word_count`."""

from typing import Any, NamedTuple


class Turn(NamedTuple):
    thought: str
    tool: str
    args: Any  # in the written examples: the value of the tool's one parameter
    observation: str


class Example(NamedTuple):
    task: str
    turns: list[Turn]
    thought: str
    answer: str

    def replies(self) -> list[list[Turn]]:
        """A turn with no thought is one more action in the reply before it."""
        replies: list[list[Turn]] = []
        for turn in self.turns:
            if turn.thought:
                replies.append([])
            replies[-1].append(turn)
        return replies


# A small model follows the commonest pattern, so most of these take one step. Thoughts open alike
# whatever comes next: a phrase that goes with only one tool would choose in the model's place.
WRITTEN = (
    Example(
        "How long is the Pell bridge?",
        [
            Turn(
                "I need to look up the length of the Pell bridge.",
                "search",
                "Pell bridge",
                "The Dray bridge is 210 m long.",
            )
        ],
        "I found nothing on the Pell bridge.",
        "I could not find how long the Pell bridge is.",
    ),
    Example(
        "Share 936 stamps among 8 albums.",
        [Turn("I need to divide 936 by 8.", "calculator", "936 / 8", "117")],
        "The result is 117.",
        "Each album gets 117 stamps.",
    ),
    Example(
        "Get the depth of Lake Orrin, square 35, and say how many words 'mind the gap' has.",
        [
            Turn(
                "I need to do three separate things.",
                "search",
                "Lake Orrin depth",
                "Lake Orrin is 64 m deep.",
            ),
            Turn("", "calculator", "35 ** 2", "1225"),
            Turn("", "word_count", "mind the gap", "3"),
        ],
        "I have every part.",
        "Lake Orrin is 64 m deep. 35 squared is 1225. The text has 3 words.",
    ),
    Example(
        "How tall is the Gannet tower?",
        [
            Turn(
                "I need to look up the height of the Gannet tower.",
                "search",
                "Gannet tower",
                "The Gannet tower is 71 m tall.",
            )
        ],
        "I found that the Gannet tower is 71 m tall.",
        "The Gannet tower is 71 m tall.",
    ),
    Example(
        "What is 14 * (9 - 3)?",
        [Turn("I need to calculate it.", "calculator", "14 * (9 - 3)", "84")],
        "The result is 84.",
        "14 * (9 - 3) is 84.",
    ),
    Example(
        "How heavy are 6 crates of pears?",
        [
            Turn(
                "I need to look up the weight of one crate.",
                "search",
                "crate of pears",
                "A crate of pears weighs 23 kg.",
            ),
            Turn(
                "I found that a crate weighs 23 kg. Next I calculate it for 6.",
                "calculator",
                "6 * 23",
                "138",
            ),
        ],
        "The result is 138.",
        "6 crates of pears weigh 138 kg.",
    ),
    Example(
        "Work out 58 + 77 and look up who built Corve Abbey.",
        [
            Turn("I need to do two separate things.", "calculator", "58 + 77", "135"),
            Turn("", "search", "Corve Abbey", "Corve Abbey was built by Edith Rook."),
        ],
        "I have every part.",
        "58 + 77 is 135. Corve Abbey was built by Edith Rook.",
    ),
    Example(
        "How old is the captain of the Marlin?",
        [
            Turn(
                "I need to look up who the captain is.",
                "search",
                "captain of the Marlin",
                "The Marlin is commanded by Ines Okoro.",
            ),
            Turn(
                "I found that the Marlin is commanded by Ines Okoro. Next I look up Ines Okoro.",
                "search",
                "Ines Okoro age",
                "Ines Okoro is 58 years old.",
            ),
        ],
        "I found that Ines Okoro is 58 years old.",
        "The captain of the Marlin, Ines Okoro, is 58 years old.",
    ),
)
