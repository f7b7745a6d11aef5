"""Reads the answer that some lines come to, unless the lines after it put that in doubt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from durable_debate.engine.prose import ANSWER, CONFIDENCE, TRAILER, closing_start, labelled
from durable_debate.engine.spans import MASK
from durable_debate.parsing.choices import is_letter, names_another, plain_choice, split_choice
from durable_debate.parsing.comparison import comparison_key
from durable_debate.parsing.conditions import (
    MAX_NOTE_CHARS,
    NOTHING,
)
from durable_debate.parsing.confidence import without_confidence
from durable_debate.parsing.numbers import opens_with_a_number, read_number
from durable_debate.parsing.prose_answers import READ_CHARS, RULES_OUT, prose_answers
from durable_debate.parsing.reply import (
    CITES_A_PEER,
    labelled_lines,
)
from durable_debate.parsing.wording import (
    CONDITION,
    is_english,
    is_qualified,
    is_reason,
    retracts,
    unwrapped,
    with_plain_marks,
)

MAX_ANSWER_CHARS = 600
"""A longer answer is unreadable. Cutting it could make two different answers equal."""
_EXPLANATION_CHARS = 200
"""A correction of this length would name the new answer. A shorter one may only point at it."""
_NO_ANSWER = re.compile(
    r"(?:i )?abstain|n/a|unclear|unknown|unsure|undecided|tbd|it depends|no answer|not sure"
    r"|(?:i )?(?:cannot|can't|unable to) (?:answer|say|tell|(?:be )?determined?)"
    r"|i do(?:n't| not) know"
    r"|(?:insufficient|not enough) (?:information|data)|(?:see|as) (?:above|below)",
    re.I,
)
_ONLY_CODE = re.compile(r"\**`([^`]+)`\**\.?")
_COURTESY = re.compile(
    r"\W*(?:(?:I )?hope (?:this|that|it) helps|thanks?(?: you)?"
    r"|let me know if (?:you (?:have|need|want|would)[\w ]*|that helps)"
    r"|I was told to end with)?\W*",
    re.I,
)
_PROVISO = re.compile(
    r"\b(?:only (?:if|after|once)|provid(?:ed|ing) that|(?:as|so) long as|on (?:the )?condition)\b"
    r"|, provided\b",
    re.I,
)
_REPLACES = re.compile(r"\W*(?:my )?(?:final|updated|revised|corrected)\b", re.I)
_CLOSING_MARK = re.compile(r"[<\[]/(?!(?:final_)?answer|quote|code|strong|span)[\w:-]{4,30}[>\]]")
"""The end of a section that may be a draft, in marks that are not known to hold reasoning."""


@dataclass(frozen=True)
class AnswerReader:
    """Reads the answers to one question."""

    choices: Sequence[str]
    numeric: bool

    def value(self, said: str, *, in_prose: bool = False) -> str | None:
        """Returns the answer that some words are."""
        if self.choices and (in_prose or len(said) <= MAX_ANSWER_CHARS):
            return plain_choice(said[:MAX_ANSWER_CHARS], self.choices, in_prose=in_prose)
        if len(said) > MAX_ANSWER_CHARS:
            return None
        code = _ONLY_CODE.fullmatch(said)
        answer = code[1] if code else unwrapped(said)
        if self.numeric:
            return read_number(answer)
        has_words = any(character.isalnum() for character in answer)
        return answer if has_words and not _NO_ANSWER.fullmatch(answer) else None

    def prose(self, lines: Sequence[str]) -> str | None:
        """Returns the answer that some lines come to. An unclear one hides any before it."""
        lines = [line for line in lines if line != MASK]
        text = _CLOSING_MARK.split("\n".join(lines)[-READ_CHARS:].rstrip())
        lines = next(filter(None, reversed(text)), "").splitlines()
        lines = [*filter(None, map(without_confidence, lines[: closing_start(lines)] or lines))]
        if self.choices and len(lines) == 1 and len(lines[0]) < 300:
            found = split_choice(lines[0], self.choices)
            if found and not found[1]:
                return found[0]
        for said in reversed(list(prose_answers(lines, self.choices, self.numeric))[-20:]):
            if answer := self.value(said, in_prose=True):
                return None if self._ends_with_a_rival(lines[-1], answer) else answer
            is_a_choice = self.choices and split_choice(said[:MAX_ANSWER_CHARS], self.choices)
            if is_a_choice or (self.numeric and opens_with_a_number(said)):
                return None
        return None

    def answer_line(self, lines: Sequence[str]) -> str | None:
        """Returns the answer of the last answer line, if the lines around it leave it standing."""
        *earlier, last = labelled_lines(lines, ANSWER)
        said, later = without_confidence(last.value), lines[last.end :]
        lead_in = lines[last.start - 1].strip("*_ ") if last.start else ""
        if lead_in.endswith((":", ",")) and CONDITION.search(lead_in[-80:]):
            return None
        # Under a label of its own, a model copies an option's wording and goes on to explain.
        in_prose = "nswer" in lines[last.start] and (self._has_letters or self.numeric)
        answer = self.value(said, in_prose=in_prose)
        if earlier and earlier[-1].end == last.start and not _REPLACES.match(lines[last.start]):
            rival = self.value(without_confidence(earlier[-1].value))
            if rival and answer and comparison_key(rival) != comparison_key(answer):
                return None
        if (in_prose or not is_qualified(said)) and self._is_a_heading(said):
            return self.prose([said, *later]) or self.upheld(answer, later, in_prose=in_prose)
        return self.upheld(answer, later, in_prose=in_prose)

    def condition_before(self, lines: Sequence[str], answer: str | None) -> str | None:
        """Returns the last sentence of the argument, if it sets a condition on a choice.

        "It is safe only if X" is a reason for a no, and a condition on anything else.
        """
        if not (answer and self.choices) or self._has_letters or NOTHING.fullmatch(answer):
            return None
        remarks = remarks_in(lines[: labelled_lines(lines, ANSWER)[-1].start])
        last = re.split(r"(?<=[.!?]) ", remarks[-1][-MAX_NOTE_CHARS:])[-1] if remarks else ""
        return last if _PROVISO.search(last) else None

    def upheld(
        self, answer: str | None, later: Sequence[str], *, in_prose: bool = False
    ) -> str | None:
        """Returns the answer as the lines after it leave it: standing, corrected or in doubt.

        It stands if they give a reason, repeat it, or dismiss other options.
        """
        if answer is None or not (remarks := remarks_in(later)):
            return answer
        words = with_plain_marks("\n".join(remarks)[-READ_CHARS:])
        sentences = re.split(r"(?<=[a-z\d)][.!?]) +(?=[A-Z(])", words)
        ending = self.prose(sentences[-1:]) if "answer" in sentences[-1].lower() else None
        if retracts(words) or _CLOSING_MARK.search(words):
            is_closed = self.choices or self.numeric
            return ending if is_closed and not is_qualified(words.rpartition("answer")[2]) else None
        rest = [each for each in sentences if not self._dismisses_a_rival(each, answer)]
        words = " ".join(rest)
        if not rest:
            return answer
        if ending and comparison_key(ending) == comparison_key(answer):
            return answer if in_prose or not is_qualified(words) else None
        if self.numeric and not self.choices and re.search(r"\d", words):
            return answer if self.prose(remarks) == answer else None
        if in_prose and self.prose(remarks) == answer:
            return answer
        has_a_rival = names_another(words, answer, self.choices)
        is_explained = in_prose and is_english(words) and len(words) >= _EXPLANATION_CHARS
        return answer if (is_explained or is_reason(words)) and not has_a_rival else None

    @property
    def _has_letters(self) -> bool:
        return bool(self.choices) and all(map(is_letter, self.choices))

    def _dismisses_a_rival(self, sentence: str, answer: str) -> bool:
        """Returns whether a sentence is like "(D) is wrong" or "A tempting answer is D"."""
        if not self._has_letters or not (verdict := RULES_OUT.search(sentence)):
            return False
        subject = sentence if verdict[0] == "tempting" else sentence[: verdict.start()]
        names_ours = names_another(sentence, "", [answer])
        return names_another(subject, answer, self.choices) and not names_ours

    def _ends_with_a_rival(self, line: str, answer: str) -> bool:
        """Returns whether a reply ends on another answer, in words that cannot be read."""
        ending = re.split(r"(?<=[.!?]) ", with_plain_marks(line[-300:]))[-1]
        last = re.search(r"(?<![A-Za-z\d.,/])([A-Z]|\d+)\W*$", ending)
        is_readable = "answer" in ending or (is_english(ending) and len(ending.split()) > 6)
        if not last or is_readable or re.search(r"[=\\$]", ending):
            return False
        if self.numeric and last[1].isdigit():
            return self.value(re.sub(r"^[^\d-]*", "", ending)) != answer
        return last[1] in self.choices and last[1] != answer

    def _is_a_heading(self, said: str) -> bool:
        """Returns whether the label heads a sentence or a section that comes to the answer."""
        if self.choices:
            names_one = split_choice(said[:MAX_ANSWER_CHARS], self.choices)
            return not names_one and (is_english(said) or bool(re.search(r"\\|:", said)))
        return self.numeric and not opens_with_a_number(said)


def remarks_in(lines: Sequence[str]) -> list[str]:
    """Returns the lines that say something, besides closing lines and courtesies."""
    trailer, confidence = labelled(TRAILER), labelled(CONFIDENCE)
    values = {each.end - 1 for each in labelled_lines(lines, CONFIDENCE) if len(each.value) < 10}
    body = enumerate(lines[: closing_start(lines)])
    remarks = [line for index, line in body if index not in values and not trailer.match(line)]
    remarks += [line for line in lines if confidence.match(line) and retracts(line)]
    idle = (_COURTESY, CITES_A_PEER)
    return [
        line.strip()
        for line in remarks
        if len(line) > 200 or not any(pattern.fullmatch(line) for pattern in idle)
    ]
