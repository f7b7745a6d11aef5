"""Tells whether a quote that is found again is still the same code."""

from durable_debate.models.review import Claim, Excerpt
from durable_debate.models.stored_text import ref_of
from durable_debate.review.placing.known_files import KnownFile


def surroundings_digest(file: KnownFile, place: Excerpt) -> list[str]:
    """Returns a short hash of a quote's whole lines, and then one of each line near them."""
    if not (site := file.around(place)):
        return []
    near = [line for line in (*site.before, *site.after) if any(map(str.isalnum, line))]
    return [ref_of(" ".join(text.split()))[:8] for text in (" ".join(site.lines), *near)]


def is_the_same_code(then: Claim, now: Claim) -> bool:
    """Whether the whole lines are as they were, and are not a copy in another place."""
    if not (then.surroundings_digest and now.surroundings_digest):
        return True
    (own, *near), (own_now, *near_now) = then.surroundings_digest, now.surroundings_digest
    has_stayed = then.start_line == now.start_line or not near or bool({*near} & {*near_now})
    return own == own_now and has_stayed
