"""Reads what the flags of `debate review` ask to have reviewed."""

from __future__ import annotations

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from durable_debate.cli.material import checkout_of
from durable_debate.cli.options import config_keys, warn
from durable_debate.models.review_scope import ReviewScope
from durable_debate.settings import Settings

# Every command loads this file, so what only a review needs is imported on first use.
if TYPE_CHECKING:
    from durable_debate.client.client import DebateClient
    from durable_debate.models.config import DebateConfig
    from durable_debate.models.review_request import ReviewRequest
    from durable_debate.review.change.selection import Selection
    from durable_debate.review.planning.since.earlier_review import EarlierReview

_NOT_IN_A_REQUEST = ("paths", "base", "commit", "pr", "post", "staged", "diff", "repo", "since")


class Subject:
    """A change from git, a given diff, or documents."""

    def __init__(self, flags: dict[str, Any]) -> None:
        self._flags = flags
        self._is_from_git = True

    async def config(self, client: DebateClient, *, dry_run: bool = False) -> DebateConfig:
        """Returns the config to start. A dry run stores nothing."""
        from durable_debate.client.reviewing import is_from_git, with_frozen_folder

        flags, earlier = self._flags, await self._earlier(client)
        request = await asyncio.to_thread(self.request, earlier)
        is_chosen = any(flags[key] for key in ("base", "commit", "staged", "paths"))
        if not flags["diff"] and is_from_git(request, earlier, is_chosen=is_chosen):
            selection = self.selection()
            return await client.review_of(request, selection, earlier=earlier, dry_run=dry_run)
        self._is_from_git = False
        config, folder = await asyncio.to_thread(self._of_given_texts, request, earlier)
        if not (encoding := flags["encoding"]):
            return config  # The client freezes the folder, and says what it leaves out.
        return await with_frozen_folder(
            config, folder, client.freeze, encoding=encoding, dry_run=dry_run
        )

    def request(self, earlier: EarlierReview | None) -> ReviewRequest:
        """Returns the options and the documents. It blocks."""
        from durable_debate.models.review_request import ReviewRequest
        from durable_debate.review.planning.request import exclusions_of

        exclude = exclusions_of(earlier, self._flags["exclude"])
        flags = {key: value for key, value in self._flags.items() if key not in _NOT_IN_A_REQUEST}
        asked = config_keys(flags | {"exclude": tuple(exclude)}) | {"exclude": exclude}
        asked["documents"] = asked.pop("files", [])
        return ReviewRequest.model_validate(asked)

    def selection(self) -> Selection:
        from durable_debate.planning.repo import folder_of
        from durable_debate.review.change.selection import Selection

        keys = ("base", "commit", "staged", "paths", "encoding")
        folder = folder_of(self._flags["repo"] or ".", Settings())
        return Selection(folder, **{key: self._flags[key] for key in keys})

    def checkout(self) -> Path | None:
        """Returns the user's own folder of the repository, where a sandbox finds its mounts."""
        from durable_debate.planning.repo import local_folder
        from durable_debate.snapshots.git_files import repository_root

        folder = local_folder(self._flags["repo"] or ".", Settings())
        return repository_root(folder.resolve()) if folder and self._is_from_git else folder

    async def _earlier(self, client: DebateClient) -> EarlierReview | None:
        from durable_debate.records.store import exported_record
        from durable_debate.review.planning.since.earlier_review import EarlierReview

        if not (since := self._flags["since"]):
            return None
        # A bare name, such as "last", is never a file: a change could add one of that name.
        is_a_file = not since.isalnum() and os.path.isfile(since)  # noqa: PTH113 - never raises.
        if is_a_file or since.lower().endswith(".json"):
            return EarlierReview.of(exported_record(Path(since)))
        return await client.earlier_review(since)

    def _of_given_texts(
        self, request: ReviewRequest, earlier: EarlierReview | None
    ) -> tuple[DebateConfig, Path | None]:
        """Returns the review of `--diff` or of documents, and the folder that `--repo` names."""
        from durable_debate.attachments import text_of
        from durable_debate.review.planning.request import review_config
        from durable_debate.snapshots.walk import printable

        diff, repo, scope = self._flags["diff"], self._flags["repo"], None
        folder = checkout_of(self._flags)
        if diff:
            request = request.copy_with(diff=text_of(diff, warn, self._flags["encoding"]))
            place = "from stdin" if diff == "-" else f"in {printable(diff)[-200:]}"
            scope = ReviewScope(source=f"the diff {place}")
        return review_config(request.copy_with(repo=repo), earlier, scope, folder), folder
