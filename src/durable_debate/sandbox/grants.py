"""Who may have code run on this machine, and in which folder.

Anyone who reaches a worker can write an input that says `run_code`. So a client that may read this
machine's files leaves a grant in the home, which no input can do. All others need `allow` in the
worker's config. Grants are not in the store, because a cluster's clients can write there.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import in_field
from durable_debate.settings import Settings
from durable_debate.storage.names import file_name
from durable_debate.system.files import make_private_folder, write_atomically


@dataclass(frozen=True)
class Grant:
    checkout: Path | None = None
    """The repository's own folder, if this machine has it."""


class Grants:
    """The grants in a home, by workflow id."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._folder = settings, settings.home / "grants"

    def give(self, workflow_id: str, grant: Grant) -> None:
        make_private_folder(self._folder)
        checkout = grant.checkout and str(grant.checkout.resolve())
        write_atomically(self._file(workflow_id), json.dumps({"checkout": checkout}))

    def find(self, workflow_id: str) -> Grant | None:
        with suppress(FileNotFoundError):
            checkout = json.loads(self._file(workflow_id).read_bytes())["checkout"]
            return Grant(checkout and Path(checkout))
        return None

    def require(self, workflow_id: str, repo_name: str | None) -> Grant:
        """Returns the workflow's own grant, or else the one that the config gives to all."""
        settings, grant = self._settings, self.find(workflow_id)
        if grant and grant.checkout:
            return grant
        if not (grant or settings.file.sandbox.allow):
            raise BadInputError(
                in_field(
                    "run_code",
                    "this worker runs code only for the `debate` command on its own machine. To "
                    "let others ask for it, set `allow = true` under [sandbox] in its config.",
                )
            )
        folder = settings.file.repos.get(repo_name or "")
        return Grant(folder and (settings.config_path.parent / folder).resolve())

    def remove(self, *workflow_ids: str) -> None:
        for workflow_id in workflow_ids:
            self._file(workflow_id).unlink(missing_ok=True)

    def _file(self, workflow_id: str) -> Path:
        return self._folder / file_name(workflow_id)
