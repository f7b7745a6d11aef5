"""The distinct answers of a debate, under their permanent labels."""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations, count

from durable_debate.engine.answers import normalize_answer, number_of
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import Proposal

_NEGATION = re.compile(r"\b(?:not|no|never|cannot|avoid|without|against)\b|n't\b")
_FILLER = {"do", "does", "don", "doesn", "we", "you", "should", "shouldn", "the", "a", "it", "yes"}


class Proposals:
    """Labels every wording of an answer. Those that mean the same lead to the earliest."""

    def __init__(self, choices: Sequence[str] = (), letter: str = "P") -> None:
        """Choices are told apart as they are spelled. `letter` is what the labels start with."""
        self._letter = letter
        self._by_key: dict[str, Proposal] = {}
        self._keys = {choice: choice for choice in choices}
        self._add(choices)

    @property
    def all(self) -> list[Proposal]:
        return list(self._by_key.values())

    @property
    def distinct(self) -> list[Proposal]:
        return [proposal for proposal in self.all if not proposal.same_as]

    def add(self, turns: Iterable[Turn]) -> list[Proposal]:
        """Labels the answers that are new wordings, and returns those."""
        keys = [(turn.answer, turn.stance.answer_key) for turn in turns if turn.answer]
        for answer, key in keys:
            self._keys.setdefault(answer, key or normalize_answer(answer))
        return self._add([answer for answer, _ in keys])

    def _add(self, answers: Sequence[str]) -> list[Proposal]:
        known = len(self._by_key)
        names = [*answers, *(name for p in self.all for name in (p.text, p.label))]
        taken = set(map(normalize_answer, names))
        candidates = (f"{self._letter}{n}" for n in count(1))
        labels = (label for label in candidates if normalize_answer(label) not in taken)
        for answer in answers:
            if self._key(answer) not in self._by_key:
                self._by_key[self._key(answer)] = Proposal(label=next(labels), text=answer)
        return self.all[known:]

    def _key(self, answer: str) -> str:
        """Returns the key that its turn stored. One that stored none goes by the frozen rule."""
        return self._keys.get(answer) or normalize_answer(answer)

    def is_reworded(self, answer: str) -> bool:
        """Whether an answer was grouped with another wording, and not just another spelling."""
        return bool(self._by_key[self._key(answer)].same_as)

    def of(self, answer: str) -> Proposal:
        """Returns the proposal that an answer backs."""
        proposal = self._by_key[self._key(answer)]
        return next(p for p in self.all if p.label == (proposal.same_as or proposal.label))

    def find(self, answer: str) -> Proposal | None:
        """Like `of`, but returns None for an answer that has no label yet."""
        return self.of(answer) if self._key(answer) in self._by_key else None

    def may_repeat(self, new: Sequence[Proposal]) -> bool:
        """Whether any new wording could mean the same as another, which takes a call to tell."""
        return any(not _differ(a.text, b.text) for a in new for b in self.distinct if a != b)

    def merge(self, groups: Iterable[Sequence[str]], new: Sequence[Proposal]) -> None:
        """Folds new wordings into those they were grouped with, unless they plainly differ.

        Older proposals have already been counted apart, and stay so.
        """
        for texts in groups:
            group = [proposal for proposal in self.distinct if proposal.text in texts]
            if any(_differ(a.text, b.text) for a, b in combinations(group, 2)):
                continue
            roots = {proposal.same_as for proposal in self.all}
            if all(proposal in new and proposal.label not in roots for proposal in group[1:]):
                for proposal in group[1:]:
                    self._by_key[self._key(proposal.text)] = proposal.copy_with(
                        same_as=group[0].label
                    )


def _differ(a: str, b: str) -> bool:
    """Whether two wordings plainly differ, whatever a model says: 3 and 4, X and not X."""
    if number_of(a) is not None and number_of(b) is not None:
        return number_of(a) != number_of(b) or len(set(a + b) & set("$£€")) > 1
    a, b = normalize_answer(a), normalize_answer(b)
    if {re.split(r"[,.;:]", a)[0], re.split(r"[,.;:]", b)[0]} in ({"yes", "no"}, {"true", "false"}):
        return True
    opposed = bool(_NEGATION.search(a)) != bool(_NEGATION.search(b))
    return opposed and _content(a) == _content(b)


def _content(key: str) -> set[str]:
    return set(re.findall(r"\w+", _NEGATION.sub(" ", key))) - _FILLER


def label_letter(question: str) -> str:
    """Returns p, unless the question has names of its own such as P1."""
    return next((c for c in "PRSTUVW" if not re.search(rf"\b{c}\d+\b", question, re.I)), "Z")
