from agent.tool import Tool


class WordCount(Tool):
    name = "word_count"
    description = "Count the words in a text."
    source = "built-in"
    advice = "If it is a number of words, use word_count."

    def run(self, text: str) -> int:
        # A dash or a bullet between two spaces is not a word.
        return sum(any(map(str.isalnum, word)) for word in text.split())
