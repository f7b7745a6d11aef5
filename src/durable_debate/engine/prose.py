"""A reply as people read it: without its reasoning and closing lines, and with labels explained."""

import re
from collections.abc import Sequence

from durable_debate.engine.spans import lines_of, masked, sub_in_prose
from durable_debate.models.text import trimmed
from durable_debate.models.turn_request import Proposal

LABEL = re.compile(r"\b[A-Za-z]\d{1,4}\b")

ANSWER = (
    r"(?:my )?(?:(?:final|updated|revised|corrected) )?answer|(?:endgültige )?antwort"
    r"|(?:r[ée]ponse|respuesta|resposta|risposta)(?: finale?)?|antwoord|svar|odpowiedź|cevap"
    r"|jawaban|đáp án|ответ|відповідь|(?:最终)?答案|回答|解答|答え|정답|답변?|उत्तर|الإجابة|الجواب"
)
CONFIDENCE = (
    r"confidence(?: level| score)?|sicherheit|konfidenz|confian(?:ce|za|ça)|fiducia|confidenza"
    r"|zekerheid|pewność|güven|уверенность|置信度|信心|確信度|信頼度|自信度?|신뢰도|확신도"
)
TRAILER = f"{ANSWER}|{CONFIDENCE}|ranking|same|score|amendment|missing|winning side"
"""The labels of closing lines. A model that writes in another language may translate them."""

_THOUGHT = r"(?:\w{1,12}[:_])?(?:think(?:ing)?|thoughts?|reason(?:ing)?|scratch_?pad|monologue)"
_REASONING_MARK = re.compile(
    rf"(?P<end>[<\[◁]\|?(?:/|end_(?:of_)?){_THOUGHT}\|?[>\]▷]|<channel\|>"
    r"|<\|channel\|>final<\|message\|>|^\.{3}done thinking\.)"
    rf"|[<\[◁]\|?(?:begin_of_)?{_THOUGHT}\|?[>▷]|\[(?-i:THINK(?:ING)?|THOUGHT|think)\]"
    r"|<\|channel\|?>(?:thought|analysis)|^Thinking\.{3}$(?=\n)",
    re.I | re.M,
)
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s|\s{2,}\S")
_DETERMINER = re.compile(
    r"\b(?:an?|the|every|each|any|all|per|no|some|our|priority|severity|\d+) \W{0,2}$", re.I
)
_NAMES_A_PROPOSAL = re.compile(
    r"\b(?:proposal|option|(?:I|we)(?: \w+)? (?:back|support|prefer|uphold|choose)) \W{0,2}$", re.I
)
_AS_IN_CODE = re.compile(r" ?[-+]?= ?[\"'\d\[{]|[(\[]|\.[a-z]")
_AFTER_A_NAME = re.compile(
    r"[*_`]{0,2}(?:\s*$|\s*\n|\s*[^\w\s/-]|\s+-\s|[^\x00-\x7f]|\s+(?:is|was|are|has|had|does|did"
    r"|can|cannot|could|will|would|should|may|might|must|and|or|but|because|since|as|if|with|without"
    r"|over|for|to|in|on|than|which|that|still|also|only|now|already|wins|fails|remains|gives|keeps"
    r"|makes|needs|adds|avoids|ignores|handles|seems|offers|says|works|\w+n['’]t)\b)"
)


def labelled(label: str) -> re.Pattern[str]:
    """Matches `Label: x`, `**Label:** x`, `- Label = x` and a heading `## Label`.

    `label = x` is an assignment if it is indented or in backticks, even within a paragraph.
    """
    return re.compile(
        r"(?!(?:  |\t|`)\s*+(?-i:[a-z])\w{0,30} ?=)"
        rf"[\s#*_`【-]{{0,12}}(?:\d\.\s)?[*_]{{0,2}}(?:{label})[*_`\s]{{0,6}}"
        r"(?:(?:[:：=]|】[:：]?)(?:[*_]{1,2}(?=\s|$))?(.*)|$)",
        re.I,
    )


def without_reasoning(text: str) -> str:
    """Drops what a model thought to itself. Either mark may be missing."""
    if not _REASONING_MARK.search(text):
        return text
    kept, unended = _outside_reasoning(text)
    # Reasoning is not always well formed: a fence that it left open may have hidden its end.
    if end := next((mark for mark in _REASONING_MARK.finditer(unended) if mark["end"]), None):
        kept += _outside_reasoning(unended[end.end() :])[0]
    return kept


def _outside_reasoning(text: str) -> tuple[str, str]:
    """Returns what is not reasoning, and the reasoning at the end that no mark has closed."""
    kept: list[str] = []
    inside, position, searched = False, 0, masked(text)
    for mark in _REASONING_MARK.finditer(searched):
        if not inside and _is_mentioned(mark, position):
            continue
        if not inside and not mark["end"]:
            kept.append(text[position : mark.start()])
        inside, position = not mark["end"], mark.end()
    rest = text[position:]
    return ("".join(kept), rest) if inside else ("".join(kept) + rest, "")


def _is_mentioned(mark: re.Match[str], since: int) -> bool:
    """Returns whether a sentence speaks of a mark, and does not use it."""
    line = mark.string[max(since, mark.start() - 80) : mark.start()].rpartition("\n")[2]
    if mark["end"]:
        after = mark.string[mark.end() : mark.end() + 2]
        return bool(
            line.strip() and re.match("[.,;]| [a-z]" if line[-1] == " " else "[.,;]", after)
        )
    if line.startswith(("    ", "\t")) and mark.string[since : mark.start()].strip():
        return True  # It is indented code, though Markdown would want a blank line before that.
    return bool(line.strip()) and not line.endswith("<|start|>assistant")


def closing_start(lines: Sequence[str]) -> int:
    """Returns the index of the first closing line. An amendment may go on in a list."""
    trailer, note = labelled(TRAILER), labelled("amendment|missing")
    start, has_list = len(lines), False
    for index in reversed(range(len(lines))):
        line = lines[index]
        if trailer.match(line):
            # "## Missing" over a list is a section of the argument.
            if has_list and not ((found := note.match(line)) and found[1] is not None):
                break
            start, has_list = index, False
        elif _LIST_ITEM.match(line):
            has_list = True
        elif line.strip():
            break
    return start


def prose(text: str) -> str:
    """A reply without its reasoning and the labelled lines at its end."""
    lines = lines_of(trimmed(without_reasoning(text)))
    end = closing_start([seen for _, seen in lines])
    return "\n".join(written for written, _ in lines[:end]).rstrip()


def is_a_name(mention: re.Match[str]) -> bool:
    """Returns whether a label stands for a proposal, unlike the P1 of "every P1 incident"."""
    before = mention.string[max(0, mention.start() - 30) : mention.start()]
    after = mention.string[mention.end() : mention.end() + 30]
    if before.endswith(("/", "=")) or _AS_IN_CODE.match(after):
        return False
    if _NAMES_A_PROPOSAL.search(before):
        return True
    return not _DETERMINER.search(before) and bool(_AFTER_A_NAME.match(after))


def expand_labels(text: str, proposals: Sequence[Proposal]) -> str:
    """A reply's prose, with the first mention of each label followed by what it stands for."""
    unexplained = {proposal.label: proposal.text for proposal in proposals}

    def explain(mention: re.Match[str]) -> str:
        if mention[0] in unexplained and is_a_name(mention):
            return f"{mention[0]} (“{unexplained.pop(mention[0])}”)"
        return mention[0]

    return sub_in_prose(LABEL, explain, prose(text))
