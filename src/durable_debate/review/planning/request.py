"""Turns a request for a review into the config of a debate."""

import json
from collections.abc import Sequence
from pathlib import Path

from durable_debate.models.config import MAX_ATTACHED_BYTES, Attachment, DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import flag
from durable_debate.models.review import MOST_FINDINGS, Finding
from durable_debate.models.review_request import ReviewRequest
from durable_debate.models.review_scope import DIFF_NAME, ReviewScope
from durable_debate.models.stored_text import ref_of
from durable_debate.planning.screening import screened_value
from durable_debate.review.change.diffs import is_diff, parse_diff
from durable_debate.review.change.screening import DiffScreen, within_limit
from durable_debate.review.planning.since.dismissals import with_dismissals
from durable_debate.review.planning.since.earlier_review import EarlierReview
from durable_debate.review.rules.gaps import unplaced_but_backed
from durable_debate.snapshots.walk import printable

_NOT_IN_A_CONFIG = {
    *("diff", "documents", "description", "repo", "exclude", "since", "dismiss", "whole")
}
_REASON_CHARS = 2_000


def review_config(
    request: ReviewRequest,
    earlier: EarlierReview | None = None,
    scope: ReviewScope | None = None,
    folder: Path | None = None,
    checkout: str | None = None,
) -> DebateConfig:
    """Returns the config, with what seats must not see taken out of every diff. It blocks.

    Args:
        earlier: The review that `since` names.
        scope: What is known of the diff's origin.
        folder: Has the changed files, in which a secret may lie outside the hunks.
        checkout: The repository and its branch, for the title. Default: the name of `repo`.
    """
    if request.diff is None and not request.documents:
        raise BadInputError("a review needs a `diff`, or `documents`.")
    findings = _earlier_findings(earlier, request)
    exclude = exclusions_of(earlier, request.exclude)
    screen = DiffScreen(exclude, folder, show_keys=bool(request.show_keys))
    files = _screened_files(request, screen, is_from_git=bool(scope and scope.base))
    description = request.description or (earlier.description if earlier else "")
    names = ", ".join(document.name for document in request.documents)[:200]
    scope = scope or ReviewScope(source=names if request.diff is None else "the given diff")
    scope = scope.copy_with(
        skipped=within_limit(scope.skipped | screen.skipped),
        since=earlier.debate_id if earlier else None,
        earlier=findings,
        exclude=exclude,
        secrets=[*(scope.secrets or ()), *screen.secrets][:MOST_FINDINGS] or None,
        last_number=_last_number(earlier, findings),
    )
    scope = scope.copy_with(instructions_hash=_instructions_hash(scope, description, request))
    baseline = earlier.baseline if earlier and not request.whole else None
    if baseline and baseline.instructions_hash == scope.instructions_hash:
        scope = scope.copy_with(baseline=baseline if baseline.text and request.diff else None)
    config = {k: v for k, v in request.explicit_fields().items() if k not in _NOT_IN_A_CONFIG}
    if request.repo and (findings or any(file.text.strip() for file in files)):
        left_out = [*scope.team_exclude, *exclude]
        config |= {"repo": request.repo, "exclude": left_out or None}
    if not checkout and isinstance(request.repo, str):
        checkout = printable((folder.resolve() if folder else Path(request.repo)).name)[:60]
    title = f"Review {checkout}: {scope.source}" if checkout else f"Review {scope.source}"
    return DebateConfig(
        **config | {"protocol": "review"},
        topic={"title": title, "description": description},
        files=files,
        review_scope=scope,
    )


def exclusions_of(earlier: EarlierReview | None, exclude: Sequence[str]) -> list[str]:
    """Returns the globs, after those of the earlier review: what was kept back stays so."""
    return list(dict.fromkeys([*(earlier.exclude if earlier else ()), *exclude]))


def _screened_files(
    request: ReviewRequest, screen: DiffScreen, *, is_from_git: bool
) -> list[Attachment]:
    """Returns the diff and the documents. A diff from git was screened as it was read."""
    if any(document.text_ref for document in request.documents):
        raise BadInputError("documents: each has a `name` and a `text`, and no reference.")

    def screened(name: str, text: str) -> str:
        return screen.kept(parse_diff(text, name)) if is_diff(name, text) else text

    texts = [(each.name, screened(each.name, each.text)) for each in request.documents]
    if (diff := request.diff) is not None:
        texts.insert(0, (DIFF_NAME, diff if is_from_git else screened(DIFF_NAME, diff)))
    if (size := sum(len(text.encode(errors="replace")) for _, text in texts)) > MAX_ATTACHED_BYTES:
        raise BadInputError(
            f"the change has {size:,} bytes, and the limit is {MAX_ATTACHED_BYTES:,}. Leave some "
            "of it out with " + flag("exclude") + ", or choose a nearer base."
        )
    return [Attachment(name=name, text=text) for name, text in texts]


def _instructions_hash(scope: ReviewScope, description: str, request: ReviewRequest) -> str:
    """Hashes what the seats are told to look for and at. If it changes, all is read again."""
    told = [
        [(rule.name, rule.text) for rule in scope.rules],
        screened_value(description, request.show_keys),
        [scope.exclude, scope.team_exclude, scope.paths, bool(request.show_keys)],
    ]
    return ref_of(json.dumps(told))[:16]


def _earlier_findings(earlier: EarlierReview | None, request: ReviewRequest) -> list[Finding]:
    if not earlier:
        if request.dismiss:
            raise BadInputError("dismiss: it needs `since`, the review that has those findings.")
        return []
    backed = {finding.id for finding in unplaced_but_backed(earlier.findings)}
    carried = []
    for finding in with_dismissals(earlier.findings, request.dismiss):
        if finding.verified or finding.dismissed or finding.id in backed:
            reason = screened_value(finding.dismissed_because, request.show_keys)
            carried.append(
                finding.copy_with(
                    checks=[check for check in finding.checks if check.verdict != "fixed"],
                    dismissed_because=reason and reason[:_REASON_CHARS],
                )
            )
    return carried


def _last_number(earlier: EarlierReview | None, carried: Sequence[Finding]) -> int | None:
    """Returns the number of the last id that was used, unless a finding still has it."""
    if not earlier:
        return None
    last = max([earlier.last_number, *(finding.number for finding in earlier.findings)])
    return last if last > max((finding.number for finding in carried), default=0) else None
