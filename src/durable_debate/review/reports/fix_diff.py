"""A fix as the lines of a diff."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from durable_debate.models.review import Claim


def fix_diff(claim: Claim) -> str:
    """Returns a claim's whole lines and their replacement, each line after its sign."""
    old = claim.replaced.lines if claim.replaced else claim.quote.split("\n")
    return "\n".join(signed_lines(old, claim.fix_lines))


def signed_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            yield from (f" {line}" for line in old[start:end])
        else:
            yield from (f"-{line}" for line in old[start:end])
            yield from (f"+{line}" for line in new[new_start:new_end])
