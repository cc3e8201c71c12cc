"""What an answer says about itself: that it failed, or that something was changed."""

import re

_FAILED = r"""
    \b(?:can|could|did|do|does|was|were|is|are|has|have|am)\ ?(?:not|n't)\ (?:\w+\ ){0,2}
        (?:find|found|know|known|determine|get|read|open|access|do|done|able|available|exist|
        respond\w*|contain|mention\w*|provide\w*|retrieve\w*|locate\w*|listed|specif\w+|
        complete\w*|answer|have|see|created?|write|written|changed?|saved?)\b
    | \b(?:can't|cannot|could\ ?not|couldn't|unable|unavailable|unknown|failed|not\ found)\b
    | \bno\ (?:\w+\ )?(?:information|match\w*|results?|records?|data|such|access|entry)\b
    | \b(?:there\ (?:is|are|was|were)|found|has|have)\ no\b
    | \bnicht\ (?:\w+\ ){0,3}(?:finden|gefunden)\b | \b(?:kann|konnte)\ (?:\w+\ ){0,6}nicht\b
    | \bpas\ (?:pu|trouvé)\b | \bne\ (?:peux|trouve)\ pas\b | \bintrouvable\b
    | \bno\ (?:se\ )?(?:pude|puedo|pudo|encontr\w+|he\ podido)\b
    | \bnon\ (?:ho\ trovato|posso|riesco|sono\ riuscit\w)\b | \bnão\ (?:consegui|encontrei)\b
    | 找不到 | 未找到 | 无法 | 見つかりません | できません
"""
_ASKS = r"\b(?:please|could you|can you) (?:\w+ )?(?:provide|share|paste|upload|give|tell)\b"
_VERBS = (
    "added|appended|booked|cancell?ed|changed|copied|corrected|created|deleted|edited|fixed|"
    "installed|mended|modified|moved|remembered|removed|renamed|replaced|restarted|saved|sent|set|"
    "stopped|updated|written|wrote"
)
_ADVERBS = r"(?:(?:now|just|also|successfully|already) )*"
_CHANGED = (
    rf"(?:\bI(?: have|'ve)? |\b(?:has|have) {_ADVERBS}been |\b(?:is|are) now |^(?:done\W+)?"
    rf"|\b(?:was|were) ){_ADVERBS}({_VERBS})\b"
)


def admits_failure(answer: str) -> bool:
    return bool(re.search(_FAILED, answer.replace("’", "'"), re.I | re.X))


def asks(answer: str) -> bool:
    return bool(re.search(rf"[?？؟](?:\s|$)|{_ASKS}|\bplease confirm\b", answer, re.I))


def gives_up(answer: str) -> bool:
    """It opens by admitting failure, or by asking the user for what a tool might give."""
    opening = answer[:200]
    return admits_failure(opening) or bool(re.search(_ASKS, opening, re.I))


def claimed_changes(answer: str) -> list[str]:
    """The verbs with which it reports a change, in English."""
    sentences = re.split(r"(?<=[.!?])\s+|\n", answer.replace("’", "'"))
    plain = (s for s in sentences if not re.search(r"\b(?:no|nothing|if|once)\b", s, re.I))
    return [verb.lower() for s in plain for verb in re.findall(_CHANGED, s, re.I)]
