"""What `debate review` does for `--pr` and `--post`."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from durable_debate.cli.options import warn
from durable_debate.cli.output import ExitCode, complain, err
from durable_debate.cli.review_subject import Subject
from durable_debate.client.client import DebateClient
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.record import DebateRecord
from durable_debate.reports.text import say
from durable_debate.review.change.selection import Selection
from durable_debate.review.github.gh import Gh
from durable_debate.review.github.posting import Posting
from durable_debate.review.github.pull_request import PullRequest
from durable_debate.review.github.scratch_clone import base_ref, scratch_clone
from durable_debate.review.github.start import Start
from durable_debate.snapshots.git_command import Git


class PullRequestSubject(Subject):
    """A pull request, with what earlier reviews left on it. It reads GitHub as it is made."""

    def __init__(self, flags: dict[str, Any]) -> None:
        super().__init__(flags)
        self._given = self._selection = super().selection()
        self._gh = Gh(self._given.folder, warn)
        self._pull = PullRequest.find(self._gh, flags["pr"])
        self._start = Start.read(self._gh, self._pull)
        for note in self._start.notes:
            warn(note)

    @contextmanager
    def fetched(self) -> Iterator[None]:
        """Fetches the commits. `config` can be called while they are there."""
        pull, baseline = self._pull, self._start.state.baseline
        last_read = [baseline.head] if baseline and baseline.head else []
        with scratch_clone(pull, self._given.folder, last_read) as folder:
            self._selection = replace(
                self._given,
                folder=folder,
                base=base_ref(pull),
                commit=pull.head,
                paths=_paths_from_the_root(self._given),
                intent=pull.intent,
                name=f"pull request {pull.number}",
            )
            yield

    def selection(self) -> Selection:
        return self._selection

    async def config(self, client: DebateClient, *, dry_run: bool = False) -> DebateConfig:
        earlier = await self._earlier(client) or self._start.state.earlier
        if self._flags["dismiss"] and not earlier:
            raise BadInputError(
                f"--dismiss: this login has posted no review on pull request {self._pull.number}."
            )
        request = await asyncio.to_thread(self.request, earlier)
        return await client.review_of(request, self._selection, earlier=earlier, dry_run=dry_run)

    def post(self, record: DebateRecord, code: ExitCode) -> ExitCode:
        """Posts a review that has ended. Returns `code`, but never a pass if that failed."""
        try:
            is_posted = Posting(self._gh, self._pull, self._start, record).post()
        except DebateError as error:
            complain(f"the review was not posted in full: {error}")
            if getattr(error, "status", None) == 403:
                say(err, "In GitHub Actions, the job needs `pull-requests: write`.", lead="  ")
            return code or ExitCode.FAILED
        if is_posted:
            say(err, f"Posted on {self._pull.url}")
        else:
            warn("Nothing was posted: the pull request has the review of a later commit.")
        return code


def _paths_from_the_root(selection: Selection) -> list[str]:
    """Returns the paths as the repository names them. Outside a clone, they are taken as such."""
    root: Path = selection.folder.resolve()
    with suppress(BadInputError):
        root = Git(selection.folder).root
    return selection.paths_from(root)
