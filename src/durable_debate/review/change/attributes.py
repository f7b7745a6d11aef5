"""What `.gitattributes` says of the changed files, before the change and after it."""

import tempfile
from collections.abc import Collection
from pathlib import Path

from durable_debate.models.left_out import FILTERED, GENERATED
from durable_debate.review.change.team import governs_reviews
from durable_debate.snapshots.git_command import Git, joined


def left_out_by_base(git: Git, base: str, paths: Collection[str]) -> dict[str, str]:
    """Returns the files that the base's attributes spare. A change cannot add to those."""
    with tempfile.TemporaryDirectory() as scratch:
        git.run("read-tree", base, index=(index := Path(scratch, "index")))
        asked = ("check-attr", "-z", "--stdin", "--cached", "linguist-generated", "filter")
        fields = git.names(*asked, stdin=joined(paths), index=index)
    left_out = {}
    for path, attribute, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        if attribute == "linguist-generated" and value in ("set", "true"):
            left_out[path] = GENERATED
        elif attribute == "filter" and value in (*git.filters, "lfs"):
            left_out[path] = FILTERED
    return {path: why for path, why in left_out.items() if not governs_reviews(path)}


def filtered_now(git: Git, paths: Collection[str], *, staged: bool) -> set[str]:
    """Returns the files that have a filter, so that git may store something else in their place."""
    asked = ("check-attr", "-z", "--stdin", *["--cached"] * staged, "filter")
    fields = git.names(*asked, stdin=joined(paths))
    values = zip(fields[::3], fields[2::3], strict=True)
    return {path for path, value in values if value not in ("unspecified", "unset")}
