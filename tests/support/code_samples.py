"""Arbitrary code, made of lines that look like a model's own labels, tags and answers."""

_LINES = [
    *('P1 = "page someone"', "if P2 is None:", "# We back P1", "D1 = P1 or P2"),
    *("<think>", "</think>", "<reasoning>", "</reasoning>", "[THINK]", "Thinking..."),
    *('STOP = "</s>"', "<|im_end|>", "[end of text]", "<b>&amp;</b>", "a\u200bb\u2028c"),
    *("ANSWER: Stay quiet", "CONFIDENCE: 3", "AMENDMENT: never", "MISSING: the log"),
    *("confidence = score * 3", "answer = 42", "RANKING: P2 > P1", r"\boxed{7}"),
    *('{"answer": "no", "ring": false}', "```", "```json", "~~~", "`", "> quoted", "- item"),
    *("a\tb\t\tc", "x = 2**3  ", "[a](b)", "[[verified]]", "Peer 1 said:", "# Title", ""),
]


def some_code(rng):
    """Returns a few lines. The first has no indent, and the last is not blank."""
    middle = [rng.choice(["", "", "\t", "    "]) + rng.choice(_LINES) for _ in range(8)]
    middle = [line if line.strip() else "" for line in middle]
    return "\n".join(["def ring():", *middle, rng.choice([*_LINES[:10], *_LINES[15:22]])])
