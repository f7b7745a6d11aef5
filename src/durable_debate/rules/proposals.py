"""The distinct answers of a debate, under their permanent labels."""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations

from durable_debate.models.turn import Proposal
from durable_debate.rules.answers import key_of, number_of, pick
from durable_debate.rules.reply import labelled_values, object_in

_LABEL = re.compile(r"\bP\d{1,4}\b", re.I)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|avoid|without|against)\b|n't\b")
_FILLER = {"do", "does", "don", "doesn", "we", "you", "should", "shouldn", "the", "a", "it", "yes"}


class Proposals:
    """Every wording gets a label. Wordings that mean the same lead to the earliest of them."""

    def __init__(self, choices: Iterable[str] = ()) -> None:
        self._by_key: dict[str, Proposal] = {}
        self.add(choices)

    @property
    def all(self) -> list[Proposal]:
        return list(self._by_key.values())

    @property
    def distinct(self) -> list[Proposal]:
        return [proposal for proposal in self.all if not proposal.same_as]

    def add(self, answers: Iterable[str]) -> list[Proposal]:
        """Labels the answers that are new wordings, and returns those."""
        known = len(self._by_key)
        for answer in answers:
            label = f"P{len(self._by_key) + 1}"
            self._by_key.setdefault(key_of(answer), Proposal(label=label, text=answer))
        return self.all[known:]

    def of(self, answer: str) -> Proposal:
        """The proposal that an answer backs."""
        proposal = self._by_key[key_of(answer)]
        return next(p for p in self.all if p.label == (proposal.same_as or proposal.label))

    def may_repeat(self, new: Sequence[Proposal]) -> bool:
        """Whether any new wording could mean the same as another, which takes a call to tell."""
        return any(not _differ(a.text, b.text) for a in new for b in self.distinct if a != b)

    def merge(self, groups: Iterable[Sequence[str]], new: Sequence[Proposal]) -> None:
        """Folds new wordings into those they were grouped with, unless they plainly differ.

        Older proposals have already been counted apart, and stay so.
        """
        for labels in groups:
            group = [proposal for proposal in self.distinct if proposal.label in labels]
            if any(_differ(a.text, b.text) for a, b in combinations(group, 2)):
                continue
            roots = {proposal.same_as for proposal in self.all}
            if all(proposal in new and proposal.label not in roots for proposal in group[1:]):
                for proposal in group[1:]:
                    self._by_key[key_of(proposal.text)] = proposal.but(same_as=group[0].label)


def _differ(a: str, b: str) -> bool:
    """True for two wordings that no reader may call the same: 3 and 4, X and not X."""
    if number_of(a) is not None and number_of(b) is not None:
        return True
    a, b = key_of(a), key_of(b)
    if {re.split(r"[,.;:]", a)[0], re.split(r"[,.;:]", b)[0]} in ({"yes", "no"}, {"true", "false"}):
        return True
    opposed = bool(_NEGATION.search(a)) != bool(_NEGATION.search(b))
    return opposed and _content(a) == _content(b)


def _content(key: str) -> set[str]:
    return set(re.findall(r"\w+", _NEGATION.sub(" ", key))) - _FILLER


def backed(answer: str, proposals: Sequence[Proposal], *, may_be_new: bool) -> str | None:
    """The text of what an answer backs, by label or in words. None if that is not clear."""
    for proposal in proposals:
        if key_of(answer) == key_of(proposal.text):
            return proposal.text
    texts = {proposal.label: proposal.text for proposal in proposals}
    answer = re.sub(r"^I (?:now |still )?(?:back|support|choose) (?=P\d)", "", answer, flags=re.I)
    if label := pick(answer, list(texts)):
        return texts[label]
    if not may_be_new:
        return pick(answer, list(texts.values()))
    if not proposals:
        return answer
    # A new proposal may come under a label that the seat made up for it.
    answer = re.sub(r"^(?:new(?: proposal)?|P\d+(?: \(new\))?)\s*:\s*", "", answer, flags=re.I)
    return None if _LABEL.fullmatch(answer) else _in_words(answer, texts)


def _in_words(answer: str, texts: dict[str, str]) -> str:
    """Makes "P1, plus a cache" stand by itself."""
    return _LABEL.sub(lambda m: f"“{texts[m[0]]}”" if m[0] in texts else m[0], answer)


def spell_out(text: str, proposals: Sequence[Proposal]) -> str:
    """Follows the first mention of each label with what it stands for."""
    unexplained = {proposal.label: proposal.text for proposal in proposals}

    def explain(mention: re.Match[str]) -> str:
        meaning = unexplained.pop(mention[0], None)
        return f"{mention[0]} (“{meaning}”)" if meaning else mention[0]

    return _LABEL.sub(explain, text)


def read_ranking(text: str, proposals: Sequence[Proposal]) -> list[list[str]] | None:
    """Reads `RANKING: P2 > P1 = P3` as the proposals' texts, best first."""
    listed = (object_in(text) or {}).get("ranking")
    stated = [" > ".join(map(str, listed))] if isinstance(listed, list) else []
    stated += labelled_values(text, "(?:final )?ranking")
    if not stated:
        return None
    line = stated[-1][:5000]
    ranking: list[list[str]] = []
    seen: set[str | None] = {None}
    for place in line.split(">" if ">" in line else ","):
        names = [backed(name, proposals, may_be_new=False) for name in place.split("=")]
        if tied := [name for name in dict.fromkeys(names) if name and name not in seen]:
            ranking.append(tied)
        seen.update(names)
    return ranking or None


def read_groups(text: str) -> list[list[str]]:
    """Reads the lines `SAME: P1 = P3`. A line that says anything more is left out."""
    lines = [line.strip("*`. ").upper() for line in labelled_values(text, "same")][:50]
    clear = [line for line in lines if re.fullmatch(r"P\d+(?:\s*(?:=|,|AND)\s*P\d+){1,50}", line)]
    return [_LABEL.findall(line) for line in clear]
