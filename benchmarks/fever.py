"""Replay the ReAct paper's FEVER log through the loop: python benchmarks/fever.py EPISODES.jsonl

The replies are the logged ones, and the tools return the logged observations.
"""

import json
import sys
from pathlib import Path

from agent import Agent, tool
from agent.backends import Replay


def replay(episode):
    observations = iter(step["observation"] for step in episode["steps"])

    @tool
    def search(entity: str) -> str:
        return next(observations)

    @tool
    def lookup(keyword: str) -> str:
        return next(observations)

    replies = [step["reply"] for step in episode["steps"]]
    agent = Agent(Replay(replies), [search, lookup], max_iterations=len(replies))
    return agent.run(episode["claim"])


def as_logged(step):
    """Whether the call that ran is, to the letter, the one in the reply."""
    calls = [(action.tool.title(), *action.args.values()) for action in step.actions.values()]
    return all(step.reply.text.rstrip().endswith("{}[{}]".format(*call)) for call in calls)


def main(path):
    episodes = [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]
    regular = [episode for episode in episodes if not episode["irregular"]]
    same = right = repairs = changed = 0
    for episode in regular:
        result = replay(episode)
        answer = result.answer or ""  # the log has an empty answer where the steps ran out
        same += answer == episode["answer"]
        right += answer == episode["label"]
        repairs += sum(step.repair is not None for step in result.steps)
        changed += sum(not as_logged(step) for step in result.steps)
        if answer != episode["answer"]:
            print(f"{episode['id']}: {result.reason}, {answer!r} for {episode['answer']!r}")
    logged = sum(episode["answer"] == episode["label"] for episode in regular)
    print(f"{len(regular)} episodes: {same} end as logged, {right} right ({logged} in the log)")
    print(f"{repairs} repairs, {changed} calls that differ from the reply's text")
    return same != len(regular)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
