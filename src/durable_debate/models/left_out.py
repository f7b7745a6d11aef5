"""Why a file is kept from the seats. Each text completes a sentence that starts with its path.

Reviews store these texts, and tell by them which files are gaps. So they are never reworded.
"""

EXCLUDED = "matches --exclude"
GENERATED = "is generated"
FILTERED = "is stored through a git filter, such as LFS"
BINARY = "is binary"
NOT_TEXT = "is binary, not text or a PDF"
DELETED_SECRET = "is deleted, and may have held secrets"

NEEDS_NO_REVIEW = frozenset({EXCLUDED, GENERATED, FILTERED, BINARY, NOT_TEXT, DELETED_SECRET})
"""A changed file that is left out for any other reason is a gap."""

IGNORED = "is ignored by git"
TOOLING = "belongs to version control or another tool"
SECRET = "may hold secrets"
LINK = "is a link"
UNREADABLE = "cannot be read"
ODD_NAME = "has a name that cannot be shown"
SUBMODULE = "is a submodule, or a repository of its own"
WITHHELD = "has changed in a way that the diff does not show"
NOW_BINARY = "was text, and is binary now"
BINARY_SOURCE = "is named like code, but is binary"
NOT_FETCHED = "is newly stored in LFS, and its content is not here"
