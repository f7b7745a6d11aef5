"""Reads what a reply says about labelled proposals. What is not clear is not guessed at."""

import re
from collections.abc import Sequence

from durable_debate.engine.prose import LABEL, is_a_name
from durable_debate.engine.spans import sub_in_prose
from durable_debate.models.turn_request import Proposal
from durable_debate.parsing.choices import pick
from durable_debate.parsing.comparison import comparison_key
from durable_debate.parsing.reply import labelled_values, object_in
from durable_debate.parsing.wording import CONDITION, is_reason

_REASON = re.compile(r"\b(?:because|since)\b.*", re.I)
_IDLE_WORDS = {
    *("i", "my", "still", "now", "back", "support", "choose", "keep", "stay", "with", "for"),
    *("the", "proposal", "option", "label", "unchanged", "same", "as", "before"),
}
_BETTER_THAN = re.compile(r"\s*(?:[-=\\]?>+|[→≻]|&gt;)\s*")
_REJECTS = re.compile(r"\b(?:not|no|never|neither|against|except|but|without|or)\b|n['’]t", re.I)
_FAULTS = re.compile(
    r"\b(?:wrong|incorrect|false|flawed|worse|worst"
    r"|(?:it|P\d+) fails|disagree\w*|oppos\w+|unacceptable"
    r"|(?:is|be) rejected|reject (?:it|this|that)|(?:not|n['’]t) (?:work|support|back|accept))\b",
    re.I,
)
_AMENDS = re.compile(
    r"(?:I (?:still )?(?:back|support) )?(?:proposal )?(?P<label>[A-Z]\d{1,4})\b"
    r"(?:,? (?:because|since) [^,;]+(?=[,;] but ))?[\s,;:(—–-]*"
    r"(?P<change>(?:(?:but|and|though) )?(?:with(?! (?:which|whom|respect)\b)|without|plus|only"
    r"|if|once|after|provided|as long as|on condition|subject to|amended|as amended|adding)\b.+)",
    re.I,
)


def read_backing(
    answer: str, proposals: Sequence[Proposal], *, may_be_new: bool
) -> tuple[str, str | None] | None:
    """Returns the text of what an answer backs, and the amendment that it asks for, if any.

    "P2, with a time limit" backs P2 with an amendment. "Not P2" and "P2 is wrong" do not back it.
    """
    texts = {proposal.label: proposal.text for proposal in proposals}
    text = backed(answer, proposals, may_be_new=may_be_new)
    found = _AMENDS.fullmatch(answer.replace("**", "").strip())
    if found and text not in texts.values() and (amended := texts.get(found["label"].upper())):
        change = found["change"]
        names_another = {m[0] for m in LABEL.finditer(change)} & texts.keys()
        if not names_another and not _FAULTS.search(change):
            is_bracketed = change.count(")") > change.count("(")
            return amended, change.removesuffix(")") if is_bracketed else change
    return (text, None) if text else None


def backed(answer: str, proposals: Sequence[Proposal], *, may_be_new: bool) -> str | None:
    """Returns the text of what an answer backs. A label with a condition is not that label."""
    if same := [p.text for p in proposals if comparison_key(p.text) == comparison_key(answer)]:
        return same[0]
    texts = {proposal.label: proposal.text for proposal in proposals}
    labels = {word.upper() for word in LABEL.findall(answer)} & texts.keys()
    if len(labels) == 1:
        (label,) = labels
        if _only_names(answer, label, texts[label]):
            return texts[label]
    if not may_be_new:
        return None if labels else pick(answer, list(texts.values()))
    if not proposals:
        return answer
    # A new proposal may come under a label that the seat made up for it.
    letter = proposals[0].label[0]
    made_up = re.match(
        rf"(?:new(?: proposal)?|{letter}\d+(?: \(new\))?)\s*(?::\s*|$)", answer, re.I
    )
    if made_up and not labels:
        answer = answer[made_up.end() :]

    def spelled(mention: re.Match[str]) -> str:
        is_ours = mention[0] in texts and is_a_name(mention)
        return f"“{texts[mention[0]]}”" if is_ours else mention[0]

    return sub_in_prose(LABEL, spelled, answer) or None


def _only_names(answer: str, label: str, text: str) -> bool:
    """Returns whether an answer is a label with, at most, its own wording and a reason."""
    rest = answer.casefold().replace(text.casefold(), " ", 1)
    if (reason := _REASON.search(rest)) and is_reason(reason[0]):
        rest = rest[: reason.start()]
    if "?" in rest or any(pattern.search(rest) for pattern in (_REJECTS, _FAULTS, CONDITION)):
        return False
    return _words(rest) <= _words(f"{label} {text}") | _IDLE_WORDS


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def read_ranking(text: str, proposals: Sequence[Proposal]) -> list[list[str]] | None:
    """Reads `RANKING: P2 > P1 = P3` as the proposals' texts. None unless every place is clear."""
    if stated := labelled_values(text, "(?:final )?ranking"):
        places = _BETTER_THAN.split(stated[-1][:5000])
        places = places if len(places) > 1 else re.split("[,;]", places[0])
        ranking = [_named(place.split("="), proposals) for place in places]
    elif isinstance(listed := (object_in(text) or {}).get("ranking"), list):
        # A schema cannot forbid a repeat.
        ranking = [_named([name], proposals) for name in dict.fromkeys(map(str, listed[:100]))]
    else:
        return None
    names = [name for tied in ranking for name in tied]
    return ranking if names and all(ranking) and len(set(names)) == len(names) else None


def read_groups(text: str, proposals: Sequence[Proposal]) -> list[list[str]]:
    """Reads the lines `SAME: P1 = P3` as the proposals' texts. Any unclear line is left out."""
    lines = [line for line in labelled_values(text, "same")[:50] if "!=" not in line]
    groups = [_named(re.split(r"=|,|\band\b", line[:1000]), proposals) for line in lines]
    return [group for group in groups if len(group) > 1]


def _named(names: Sequence[str], proposals: Sequence[Proposal]) -> list[str]:
    """Returns the named proposals' texts, or nothing if any name is not a proposal's."""
    texts = [backed(name.strip(), proposals, may_be_new=False) for name in names]
    return [text for text in texts if text] if all(texts) else []
