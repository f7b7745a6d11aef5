"""Why a file is kept from the seats. Each text completes a sentence that starts with its path.

A review stores these reasons, and tells by their codes which files are gaps.
"""

from durable_debate.models.messages import coded, has_code

EXCLUDED = coded("excluded", "matches --exclude")
EXCLUDED_BY_TEAM = coded("excluded", "is excluded by the base's .debate.toml")
OUTSIDE_THE_PATHS = coded("excluded", "is outside the given paths")
GENERATED = coded("generated", "is generated")
FILTERED = coded("filtered", "is stored through a git filter, such as LFS")
BINARY = coded("binary", "is binary")
NOT_TEXT = coded("binary", "is binary, not text or a PDF")
DELETED_SECRET = coded("deleted_secret", "is deleted, and may have held secrets")
SECRET = coded("secret", "may hold secrets")

IGNORED = "is ignored by git"
TOOLING = "belongs to version control or another tool"
LINK = "is a link"
UNREADABLE = "cannot be read"
ODD_NAME = "has a name that cannot be shown"
SUBMODULE = "is a submodule, or a repository of its own"
WITHHELD = "has changed in a way that the diff does not show"
NOW_BINARY = "was text, and is binary now"
BINARY_SOURCE = "is named like code, but is binary"
NOT_FETCHED = "is newly stored in LFS, and its content is not here"


def needs_no_review(why: str | None) -> bool:
    """Whether a changed file may be left out for this reason. For any other, it is a gap."""
    return has_code(why, "excluded", "generated", "filtered", "binary", "deleted_secret")
