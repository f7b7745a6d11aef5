"""What a turn's text offers besides its stance: key arguments, and a guess at its confidence."""

import re

from durable_debate.engine.prose import closing_start
from durable_debate.engine.spans import masked, sub_in_prose
from durable_debate.models.text import shorten
from durable_debate.parsing.reply import own_lines

MAX_ARGUMENTS, LEADING_SENTENCES, MAX_ARGUMENT_CHARS = 5, 3, 300

_LIST_ITEM = re.compile(r"\s{0,3}(?:[-*+•]|\d{1,2}[.)])\s+(.+)")
_SIGNS_OF_SUPPORT = (
    r"evidence|data|stud(?:y|ies)|research|measured",
    r"because|therefore|thus|since|hence",
    r"however|although|admittedly|on the other hand|objection",
    r"for example|for instance|such as|e\.g",
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。\uff01\uff1f])")
_CLEAR_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z])|(?<=。)")
_OPPOSES = re.compile(
    r"\b(?:(?:strongest|best|main|fair|good|valid) (?:\w+ )?(?:point|case|argument|concern)"
    r"(?! (?:for|in favou?r of) (?:my|it|this)\b)|objections?|counter-?(?:argument|point)s?"
    r"|(?:points?|case|arguments?|reasons?) against|against (?:me|my|it)|opposing|other side"
    r"|admittedly|granted|to be fair|it is true|I (?:concede|grant|admit|acknowledge)"
    r"|(?:peer|opponent|critic|sceptic|skeptic)s?|(?:one|some|others) (?:might|may|could|argue|say)"
    r")\b|^\W*(?:cons|against|drawbacks|downsides|risks|weaknesses|concessions?)\W*(?::|$)",
    re.I,
)
_TURNS_BACK = re.compile(
    r"\W*(?:but|however|yet|still|even so|nevertheless|nonetheless|that said)\b", re.I
)
_ASIDE = re.compile(
    r"[*_]{0,2}(?:\((?:[^()]|\([^()]*\))*+\)|\[[^\]]*\])[.*_]{0,3}$"
    r"|\W*(?:(?:as )?(?:an? |one )?"
    r"(?:(?:small|minor|quick|final|unrelated|side) ?)?(?:aside|notes?|nits?|footnote|tangent)"
    r"[*_]{0,2}(?:[:,—]| [-–—]|$)|by the way|btw|incidentally|unrelated(?:ly)?\W*[:,]|p\.?s\b"
    r"|fyi|on (?:a side|an unrelated|another) note|let me know|(?:I )?hope (?:this|that) helps"
    r"|happy to|feel free|thanks?\b(?! to))",
    re.I,
)
"""What a speaker marks as no reason for its answer."""
_BOLD = re.compile(r"\*\*")
_READ_CHARS = 20_000


def key_arguments(text: str, *, rebuttal: bool = False) -> list[str]:
    """Returns the speaker's own reasons: the items of its lists, else its leading sentences.

    Tables, code, asides and the other side's points are left out. A `rebuttal` was asked to open
    with the strongest point against it, so its first paragraph is taken for that, unless one
    sentence or one list is all that it says.
    """
    items: list[str] = []
    sentences: list[str] = []
    blocks = _without_asides(_blocks(text))
    is_opposing = rebuttal and not _is_one_point(blocks)
    for block in blocks:
        if _LIST_ITEM.match(block[0]):
            listed = [item[1] for line in block if (item := _LIST_ITEM.match(line))]
            listed = [item for item in listed if not item.rstrip("* ").endswith(":")]
            listed = [item for item in listed if not _ASIDE.match(item)]
            items += [item for item in listed if not (is_opposing or _OPPOSES.search(item))]
            is_opposing = False
            continue
        paragraph = " ".join(block).strip()
        if paragraph.startswith("#") or re.fullmatch(r"\*\*[^*]+\*\*:?", paragraph):
            is_opposing = bool(_OPPOSES.search(paragraph)) or (is_opposing and rebuttal)
            continue
        for sentence in _sentences(paragraph):
            turns_back = _TURNS_BACK.match(sentence)
            is_opposing = bool(_OPPOSES.search(sentence)) or (is_opposing and not turns_back)
            if not is_opposing and not sentence.endswith(":") and not _ASIDE.match(sentence):
                sentences.append(sentence)
        is_opposing = is_opposing and paragraph.rstrip("*").endswith(":")
    arguments = items[:MAX_ARGUMENTS] or sentences[:LEADING_SENTENCES]
    return [shorten(_without_bold(argument), MAX_ARGUMENT_CHARS) for argument in arguments]


def _without_bold(text: str) -> str:
    return sub_in_prose(_BOLD, lambda _: "", text)


def _sentences(paragraph: str, end: re.Pattern[str] = _SENTENCE_END) -> list[str]:
    """Splits a paragraph, but not within its code."""
    sentences, position = [], 0
    for gap in end.finditer(masked(paragraph)):
        sentences.append(paragraph[position : gap.start()])
        position = gap.end()
    return [*filter(None, [*sentences, paragraph[position:]])]


def _without_asides(blocks: list[list[str]]) -> list[list[str]]:
    """Drops each paragraph that opens as an aside, and what such a heading or lead-in heads."""
    kept, is_headed = [], False
    for block in blocks:
        text = " ".join(block).strip()
        is_aside = not _LIST_ITEM.match(block[0]) and bool(_ASIDE.match(text))
        if not (is_aside or is_headed):
            kept.append(block)
        is_headed = is_aside and (text.startswith("#") or text.rstrip("*_").endswith(":"))
    return kept


def _is_one_point(blocks: list[list[str]]) -> bool:
    if len(blocks) != 1:
        return False
    sentences = _sentences(" ".join(blocks[0]).strip())
    return bool(_LIST_ITEM.match(blocks[0][0])) or len(sentences) == 1


def _argued_lines(text: str) -> list[str]:
    """Returns a reply's own lines before its closing ones, as far as they are read."""
    lines = own_lines(text)
    return "\n".join(lines[: closing_start(lines)])[:_READ_CHARS].split("\n")


def _blocks(text: str) -> list[list[str]]:
    """Returns the lines of each heading, paragraph and list. Tables and code are dropped."""
    blocks: list[list[str]] = []
    previous = ""
    for line in _argued_lines(text):
        is_a_row = line.count("|") > 1 or " | " in line
        if is_a_row or not re.search(r"\w", line):
            previous = previous if previous == "list" and not line.strip() else ""
            continue
        is_listed = _LIST_ITEM.match(line) or (previous == "list" and line.startswith(" "))
        kind = "list" if is_listed else "heading" if line.startswith("#") else "paragraph"
        if kind != previous or kind == "heading":
            blocks.append([])
        blocks[-1].append(line)
        previous = kind
    return blocks


def estimate_confidence(text: str) -> float:
    """0.5, and 0.1 more for each of evidence, reasoning, counter-arguments and examples."""
    said = masked(text)
    signs = sum(bool(re.search(rf"\b(?:{sign})\b", said, re.I)) for sign in _SIGNS_OF_SUPPORT)
    return (5 + signs) / 10


def first_sentence(text: str) -> str | None:
    """Returns the first sentence of a reply's prose, past any heading or label."""
    for line in _argued_lines(text):
        line = re.sub(
            r"^[-*•\s]*(?:(?:[A-Z ]{4,30}|Verdict|Recommendation):)?", "", _without_bold(line)
        )
        if len(line.split()) > 1 and not line.startswith(("#", "|")) and line[-1] != ":":
            return shorten(_sentences(line.strip(), _CLEAR_SENTENCE_END)[0], MAX_ARGUMENT_CHARS)
    return None
