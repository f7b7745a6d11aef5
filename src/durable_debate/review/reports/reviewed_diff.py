"""The diff that a review was given, as its record holds it."""

from collections import Counter

from durable_debate.models.errors import BadInputError
from durable_debate.models.record import DebateRecord
from durable_debate.review.change.diffs import FileDiff, diffs_in


def diffs_by_path(record: DebateRecord) -> dict[str, FileDiff]:
    """Returns the files whose lines are certain: not of a preview, nor patched twice."""
    try:
        diffs = diffs_in({f.name: f.text for f in record.config.files if not f.text_ref})
    except BadInputError:
        return {}
    times = Counter(diff.path for diff in diffs)
    return {diff.path: diff for diff in diffs if times[diff.path] == 1}
