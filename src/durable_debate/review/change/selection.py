"""Which change of a git repository to review."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from durable_debate.models.errors import BadInputError
from durable_debate.snapshots.walk import printable


@dataclass(frozen=True)
class Selection:
    """With only a folder: its branch against the default branch, with uncommitted work."""

    folder: Path
    """Any folder of the repository."""
    base: str | None = None
    """The change starts at the merge base with this, and the team's rules come from it."""
    commit: str | None = None
    """The change ends at this commit. Without `base`, it starts at the commit's first parent."""
    staged: bool = False
    """The change ends at the index. Without `base`, it starts at HEAD."""
    paths: Sequence[str] = ()
    """The only files and folders to review, from `folder`."""
    rules_from: str | None = None
    """A branch or commit with the team's rules, in place of the base, if the repository has it."""
    intent: str = ""
    """What the author says of the change besides its commit messages, as in a pull request."""
    name: str | None = None
    """What to call the change, in place of the names of its commits."""
    encoding: str | None = None
    """That of the files that are not UTF-8. Default: a guess for each."""

    def paths_from(self, root: Path) -> list[str]:
        """Returns `paths` as git names them. None are returned if one is the whole repository."""
        names = []
        for given in self.paths:
            path = Path(os.path.normpath(self.folder.resolve() / given))
            # Git knows a link, but no path that leads through one.
            path = root if path.resolve() == root else path.parent.resolve() / path.name
            if not (given and path.is_relative_to(root)):
                raise BadInputError(f"{printable(given)!r} is not in {printable(root)}.")
            names.append(path.relative_to(root).as_posix())
        return [] if "." in names else list(dict.fromkeys(names))


def is_within(path: str, names: Sequence[str]) -> bool:
    """Whether a path is one of these files, or lies in one of these folders."""
    return any(f"{path}/".startswith(f"{name}/") for name in names)
