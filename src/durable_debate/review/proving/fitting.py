"""Checks a test that a seat wrote against the repository that it is to run in."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from durable_debate.models.proof import WrittenTest
from durable_debate.models.review import Finding


def without_unchanged_files(test: WrittenTest, snapshot: Mapping[str, str]) -> WrittenTest:
    """Drops copies of the repository's own files, which would undo the fix and the base."""
    files = {path: text for path, text in test.files.items() if snapshot.get(path) != text}
    return test.copy_with(files=files)


def why_unfit(test: WrittenTest, finding: Finding, snapshot: Mapping[str, str]) -> str | None:
    """Returns what its seat must put right, if anything."""
    fixing = finding.claim_with_fix or finding
    for path in test.files:
        if path in (finding.path, fixing.path):
            return f"The test replaces {path}, which is the code under review. Use a new file."
        is_in_a_file = any(str(folder) in snapshot for folder in PurePosixPath(path).parents)
        if is_in_a_file or any(name.startswith(f"{path}/") for name in snapshot):
            return f"The test's file {path} is a folder of the repository, or lies in a file."
    return None
