"""What `debate review` does for `--pr` and `--post`."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from durable_debate.cli.gate import Gate
from durable_debate.cli.options import warn
from durable_debate.cli.output import ExitCode, complain, err
from durable_debate.cli.review_subject import Subject
from durable_debate.cli.watcher import Watcher
from durable_debate.client.client import DebateClient
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Severity
from durable_debate.reports.text import say
from durable_debate.review.change.selection import Selection
from durable_debate.review.github.gh import Gh
from durable_debate.review.github.posted_review import PostedReview
from durable_debate.review.github.posting import Posting
from durable_debate.review.github.pull_request import PullRequest
from durable_debate.review.github.scratch_clone import base_ref, scratch_clone
from durable_debate.review.github.summary_notes import GateResult, lost_findings_note
from durable_debate.review.planning.since.earlier_review import EarlierReview
from durable_debate.review.reports.github_keys import without_keys
from durable_debate.snapshots.git_command import Git


class PullRequestSubject(Subject):
    """A pull request's fetched commits, with the review that was last posted on it."""

    def __init__(
        self, flags: dict[str, Any], selection: Selection, posted: EarlierReview | None
    ) -> None:
        super().__init__(flags)
        self._selection, self._posted = selection, posted

    def selection(self) -> Selection:
        return self._selection

    async def config(self, client: DebateClient, *, dry_run: bool = False) -> DebateConfig:
        earlier = await self._earlier(client) or self._posted
        if self._flags["dismiss"] and not earlier:
            raise BadInputError(
                f"--dismiss: this login has posted no review on pull request {self._flags['pr']}."
            )
        request = await asyncio.to_thread(self.request, earlier)
        return await client.review_of(request, self._selection, earlier=earlier, dry_run=dry_run)


def review_pull_request(
    flags: dict[str, Any], gate: Gate, watcher: Watcher, run: Callable[[Subject], ExitCode]
) -> ExitCode:
    """Fetches a pull request, has `run` review it, and posts the result if the flags ask for it."""
    given = Subject(flags).selection()
    gh = Gh(given.folder, warn)
    pull = PullRequest.find(gh, flags["pr"])
    posted = PostedReview.read(gh, pull)
    for note in posted.notes:
        warn(note)
    baseline = posted.state.baseline
    last_read = [baseline.head] if baseline and baseline.head else []
    with scratch_clone(pull, given.folder, last_read) as folder:
        selection = _selection_of(pull, given, folder)
        code = run(PullRequestSubject(flags, selection, posted.state.earlier))
    if not (record := watcher.record):
        return code
    fail_on = gate.completed_for(record).fail_on
    code = with_lost_findings(code, posted, record, fail_on)
    if not flags["post"]:
        return code
    result = GateResult(fail_on, has_passed=code == ExitCode.OK) if fail_on else None
    return _post(Posting(gh, pull, posted, record, result), pull, code)


def with_lost_findings(
    code: ExitCode, posted: PostedReview, record: DebateRecord, fail_on: Severity | None
) -> ExitCode:
    """Returns `code`, but never a pass while a finding that would fail the gate is lost."""
    if not (posted.state.left_out and (lost := posted.state.after(without_keys(record)).left_out)):
        return code
    warn(lost_findings_note(lost))
    if fail_on and any(finding.is_at_least(fail_on) for finding in lost.values()):
        return code or ExitCode.SHORT_OF_REQUIRED
    return code


def _post(posting: Posting, pull: PullRequest, code: ExitCode) -> ExitCode:
    """Posts a review that has ended. Returns `code`, but never a pass if that failed."""
    try:
        is_posted = posting.post()
    except DebateError as error:
        complain(f"the review was not posted in full: {error}")
        if getattr(error, "status", None) == 403:
            say(err, "In GitHub Actions, the job needs `pull-requests: write`.", lead="  ")
        return code or ExitCode.FAILED
    if is_posted:
        say(err, f"Posted on {pull.url}")
    else:
        warn("Nothing was posted: the pull request has the review of a later commit.")
    return code


def _selection_of(pull: PullRequest, given: Selection, clone: Path) -> Selection:
    return replace(
        given,
        folder=clone,
        base=base_ref(pull),
        commit=pull.head,
        paths=_paths_from_the_root(given),
        intent=pull.intent,
        name=f"pull request {pull.number}",
    )


def _paths_from_the_root(selection: Selection) -> list[str]:
    """Returns the paths as the repository names them. Outside a clone, they are taken as such."""
    root: Path = selection.folder.resolve()
    with suppress(BadInputError):
        root = Git(selection.folder).root
    return selection.paths_from(root)
