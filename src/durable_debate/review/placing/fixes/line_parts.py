"""Completes the fix of a quote that starts or ends within a line."""

import re

from durable_debate.review.placing.fixes.code_shape import WORD, indent_of, open_brackets


def rest_of_the_lines(quote: list[str], old: list[str]) -> tuple[str, str] | None:
    """Returns the text before and after a quote, if it stands once in the lines and spans them."""
    tokens = re.findall(r"\w+|\S", "\n".join(quote))
    pattern = r"\s*".join(map(re.escape, tokens))
    whole_words = rf"(?!(?<=\w)\w){pattern}(?!(?<=\w)\w)"
    found = list(re.finditer(whole_words, text := "\n".join(old)))
    if len(found) != 1:
        return None
    head, tail = text[: found[0].start()], text[found[0].end() :]
    return None if "\n" in head + tail else (head, tail)


def completed(new: list[str], quote: list[str], head: str, tail: str) -> list[str] | None:
    """Returns whole lines. The model may have rewritten the quoted part alone, or more."""
    fix, quoted = "\n".join(new), "\n".join(quote).strip()
    wanted = open_brackets(f"{head}{quoted}{tail}".split("\n"))
    start, end = head.strip(), tail.strip()
    if not start or (fix.lstrip().startswith(start) and not quoted.startswith(start)):
        head = ""
    elif len(new) > len(quote) or indent_of(fix) not in ("", " "):
        return None
    for ending in ("", tail) if fix.rstrip().endswith(end) else (tail,):
        # A word of the rest of the line suggests that the model has rewritten that too.
        is_rewritten = _words(head, ending) & (_words(fix) - _words(quoted))
        is_doubled = ending and fix.rstrip()[-1] in {";", ",", ":"} - {quoted[-1]}
        lines = (head + (fix.lstrip() if head else fix).rstrip() + ending).split("\n")
        if not (is_rewritten or is_doubled) and open_brackets(lines) == wanted:
            return None if head and _is_a_statement(fix, quoted) else lines
    return None


def _words(*texts: str) -> set[str]:
    return {word for text in texts for word in WORD.findall(text)}


def _is_a_statement(fix: str, quoted: str) -> bool:
    """Whether a fix starts like a line of its own, though its quote does not."""
    start = re.compile(r"\s*(?:(?:return|raise|throw|if|assert)\b|[\w. ]+ [-+:]?= )")
    return bool(start.match(fix)) and not start.match(quoted)
