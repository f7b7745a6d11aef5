"""What a reply without an answer line says that its answer is.

A sentence counts if it is the speaker's own, affirms one answer, and is not taken back.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from durable_debate.rules.answers import number_of

READ_CHARS = 20_000
_TURN = r"(?i:however|but|actually|wait)\b"
# "B. Paris" is an option, and "5! is 120" a factorial.
_SENTENCE_END = re.compile(
    rf"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\d!) +|(?<=\.\)) +|(?<=\.) +(?=\(|{_TURN})|(?<!:)\n"
)
_DISPLAY = re.compile(r"\\[\[\]]|\$\$|\\(?:begin|end)\{(?:align|equation)\*?\}")

_HEDGE = r"(?: (?:still|indeed|likely|most likely|probably|clearly|therefore|thus|then)\b,?)?"
_IS = r"(?:is|remains|(?:would|should|must|will|seems to|appears to) be)"
_APT = (
    r"(?:correct|right|best|closest|final"
    r"|most (?:accurate|appropriate|likely|suitable|plausible|probable|reasonable))"
)
_SAYS_SO = re.compile(
    rf"\b(?:answer|{_APT} (?:option|choice))(?: (?:choice|option))?"
    r"(?: (?:to|for) (?:the|this|your)(?: \w+)? (?:question|problem))?"
    rf"(?: {_IS}{_HEDGE}(?!\w):?|[*_]{{0,2}}:[*_]{{0,2}})\s*(?=(?P<said>.+))",
    re.I,
)
_CHOOSES = re.compile(
    r"\b(?:I|we)(?: would| will| still|['’]d|['’]ll)* "
    r"(?:choose|select|pick|answer|go with|(?:stick|stay) with|vote for|(?:change|put|update) my "
    r"answer (?:to|as))\b:?\s*(?=(?P<said>.+))",
    re.I,
)
_PRAISED = re.compile(
    rf"\b{_IS}{_HEDGE} (?:the )?(?:answer|{_APT})\b(?! (?:only|if|in that))", re.I
)
_CONCLUDES = re.compile(
    r"\W*(?:therefore|thus|hence|so|in (?:conclusion|summary)|overall|based on|given)\b", re.I
)
_A_RESULT = re.compile(r"\b(?:is|are|be|equals)\b:?(?: about| approximately)? ([^a-zA-Z].*)")
_NUMBER_LABEL = re.compile(r"(?:A:|####)\s*(.+)")

_PEER = r"(?:peer|agent|seat|debater|opponent)s?"
_SOMEONE_ELSES = re.compile(
    r"\b(?:their|your|his|her)(?: \w+)? (?:answer|choice|option|solution)"
    r"|\b(?:their|your|previous|earlier|initial|original) $"
    rf"|\b{_PEER}\b|\b(?:some|others|they|many|people)(?: \w+){{0,2}} "
    r"(?:sa[iy]|th[io]|believ|argu|claim|suggest|insist|indicat|conclud|answer|cho|pick|got)",
    re.I,
)
_UNSURE = re.compile(r"\b(?:if|whether|suppose|assum\w+|might|may|could|maybe|perhaps)\b", re.I)
_WONDERS = re.compile(r"\?$|^If\b.*\bwould be\b")
_PLANS = re.compile(r"\b(?:we|I|let)\b.*\b(?:need|first|next|must|us)\b|\blet['’]s", re.I)
_DENIAL = re.compile(r"\b(?:not|never|cannot|doubt|wrong|unlikely)\b|n['’]t", re.I)
_DISBELIEF = r"(?:not|n['’]t) (?:think|believe|sure|say|agree)|\bdoubt"
_RULES_OUT = re.compile(
    r"\b(?:incorrect|irrelevant|tempting|eliminat\w+|rul\w+ out|exclud\w+|reject\w*"
    r"|(?:is|are) (?:also )?(?:wrong|false|unlikely)"
    r"|(?:is|are) not (?:the |a )?(?:correct|right|answer|best))\b"
)
_RESERVES = re.compile(r"\b(?:not|cannot|neither|less|least|but|however|although|while)\b|n['’]t")
_TURNS = re.compile(rf"\W*{_TURN}")
_TAKES_BACK = re.compile(
    r"\b(?:actually|wait|mistake\w*|closer|not (?:among|one of|an option)"
    r"|(?:this|that|I|answer|result) (?:is|was|am|seems) (?:wrong|incorrect|not)"
    r"|re-?(?:consider|evaluat|check|calculat|examin)\w*)\b|[^.!?]$",
    re.I,
)


@dataclass(frozen=True)
class _Mention:
    letter: str
    before: str
    after: str
    """The rest of its sentence."""


def said_in_passing(lines: Sequence[str], choices: Sequence[str], numeric: bool) -> Iterator[str]:
    """What the lines seem to answer, the likeliest last."""
    sentences = _sentences(lines)
    letters = "".join(choices) if all(re.fullmatch("[A-Za-z]", c) for c in choices) else ""
    if not sentences:
        return
    if letters:
        yield from _implied_letter(sentences, letters)
    if numeric:
        yield from _closing_number(sentences[-1], alone=len(sentences) == 1)
    elif choices and len(sentences) == 1 and len(sentences[0].split()) == 1:
        yield sentences[0]
    # Any words pass for an open answer, so there only a closing statement is taken for one.
    first = 0 if choices or numeric else len(sentences) - len(_sentences(lines[-1:]))
    for index in range(_after_second_thoughts(sentences, letters), len(sentences)):
        sentence = sentences[index]
        if index >= first:
            yield from _stated(sentence, letters, closed=bool(choices))
        yield from _boxed(sentence)
        if numeric and (labelled := _NUMBER_LABEL.match(sentence)):
            yield labelled[1]


def _sentences(lines: Sequence[str]) -> list[str]:
    """Those that assert something. A line that ends with a colon goes on in the next."""
    bare = (_DISPLAY.sub(" ", line).strip() for line in lines)
    body = "\n".join(filter(None, bare))[-READ_CHARS:]
    parts = (" ".join(part.split()) for part in _SENTENCE_END.split(body))
    return [part for part in parts if part and (_TURNS.match(part) or not _WONDERS.search(part))]


def _after_second_thoughts(sentences: Sequence[str], letters: str) -> int:
    """Where the last "However" is. Among letters, one that names none and regrets nothing is
    only a caveat."""
    for index in reversed(range(len(sentences))):
        sentence = sentences[index]
        if _TURNS.match(sentence) and (
            not letters or _TAKES_BACK.search(sentence) or _mentions(sentence, letters)
        ):
            return index
    return 0


def _is_affirmed(before: str) -> bool:
    """Whether what follows some words is the speaker's own claim."""
    clause = re.split(r"[,;.]\s|\b(?:so|therefore|thus|hence|and the)\b", before[-120:])[-1]
    return not any(pattern.search(clause) for pattern in (_SOMEONE_ELSES, _UNSURE, _DENIAL))


def _stated(sentence: str, letters: str, closed: bool) -> Iterator[str]:
    mentions = _mentions(sentence, letters)
    for mention in mentions:
        praise = _PRAISED.search(mention.after[:120])
        between = mention.after[: praise.start()] if praise else ""
        is_alone = not _mentions(between, letters) and not re.search(
            r"(?:or|and) $", mention.before
        )
        is_plain = not _RULES_OUT.search(between) and not _RESERVES.search(between)
        if praise and is_alone and is_plain and _is_affirmed(mention.before):
            yield mention.letter
    for pattern in (_CHOOSES, _SAYS_SO) if closed else (_SAYS_SO,):
        for match in pattern.finditer(sentence):
            if _is_affirmed(sentence[: match.start()]):
                yield match["said"]


def _boxed(sentence: str) -> Iterator[str]:
    for opening in list(re.finditer(r"\\(?:boxed|fbox)\{", sentence))[-3:]:
        depth = 1
        for brace in re.finditer(r"(?<!\\)[{}]", rest := sentence[opening.end() :]):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                if _is_affirmed(sentence[: opening.start()]):
                    yield rest[: brace.start()]
                break


def _mentions(sentence: str, letters: str) -> list[_Mention]:
    """Options named as such: `(B)`, `B)`, `option B`, `is B. Paris`. Not `P(B)` or "plan B"."""
    if not letters:
        return []
    sentence, letter = sentence[-1000:].replace("**", ""), f"([{letters}])"
    pattern = (
        rf"(?<![\w)|])\({letter}\)(?!['’]s)|(?:^|(?<=[a-z:] )){letter}\)"
        rf"|\b(?i:option|choice) {letter}\b|(?:^|(?<=: )|(?<=\b(?:is|as|of|be) )){letter}\.(?= \w)"
    )
    return [
        _Mention(match[match.lastindex or 0], sentence[: match.start()], sentence[match.end() :])
        for match in re.finditer(pattern, sentence)
    ]


def _implied_letter(sentences: Sequence[str], letters: str) -> Iterator[str]:
    """The option that a reply concludes with, or the only one that it names."""
    mentions = [(i, found) for i, s in enumerate(sentences) for found in _mentions(s, letters)]
    if not mentions or _RULES_OUT.search(sentences[mentions[-1][0]]):
        return
    index, last = mentions[-1]
    if any(_TURNS.match(later) and _TAKES_BACK.search(later) for later in sentences[index + 1 :]):
        return
    others = [i for i, mention in mentions if mention.letter != last.letter]
    if not others:
        if any(_is_put_forward(mention) for _, mention in mentions):
            yield last.letter
        return
    ends_the_reply = index == len(sentences) - 1 and not last.after.strip(" .")
    concludes = ends_the_reply or _CONCLUDES.match(sentences[index]) or _is_announced(last)
    if concludes and index not in others and _is_put_forward(last):
        yield last.letter


def _is_announced(mention: _Mention) -> bool:
    return bool(re.search(r"\b(?:is|be|was): $", mention.before))


def _is_put_forward(mention: _Mention) -> bool:
    if re.match(rf"\W*(?:the )?{_PEER}\b", mention.before, re.I):
        return False
    # After "is", or before a capital, the rest of the sentence is the option's own wording.
    if re.search(r"(?:\b(?:is|be|are|was|as)|:)(?: option| choice)? $", mention.before):
        clause = re.split(r"[,;]\s", mention.before[-200:])[-1]
        return not re.search(
            rf"{_UNSURE.pattern}|{_SOMEONE_ELSES.pattern}|{_DISBELIEF}", clause, re.I
        )
    is_wording = re.match(r" (?:- |[A-Z])", mention.after)
    doubts = _RESERVES.search(mention.after) or _UNSURE.search(mention.after)
    return _is_affirmed(mention.before) and bool(is_wording or not doubts)


def _closing_number(sentence: str, alone: bool) -> Iterator[str]:
    """As in "So the area is 25 square inches.", or a reply that is nothing but a number."""
    if alone and number_of(sentence) is not None:
        yield sentence
    if not _CONCLUDES.match(sentence) or not re.search(r"\.\$?$", sentence):
        return
    if _DENIAL.search(sentence) or _PLANS.search(sentence) or not _is_affirmed(sentence[:120]):
        return
    figures = re.findall(r"\d+(?:[.,/]\d+)*", sentence)
    if len(figures) == 1:
        yield sentence
    elif result := _A_RESULT.search(sentence):
        yield result[1]
