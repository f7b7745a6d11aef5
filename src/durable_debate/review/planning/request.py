"""Turns a request for a review into the config of a debate."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from durable_debate.models.config import MAX_ATTACHED_BYTES, Attachment, DebateConfig
from durable_debate.models.errors import BadInputError, OpenDebateError, unknown
from durable_debate.models.left_out import needs_no_review
from durable_debate.models.messages import flag
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import (
    DIFF_NAME,
    MOST_FINDINGS,
    MOST_SKIPPED,
    Finding,
    ReviewScope,
)
from durable_debate.models.review_request import ReviewRequest
from durable_debate.review.change.diffs import is_diff, parse_diff
from durable_debate.review.change.screening import DiffScreen
from durable_debate.review.rules.gaps import unplaced_but_backed
from durable_debate.snapshots.walk import printable

_NOT_IN_A_CONFIG = {"diff", "documents", "description", "repo", "exclude", "since", "dismiss"}


def review_config(
    request: ReviewRequest,
    earlier: DebateRecord | None = None,
    scope: ReviewScope | None = None,
    folder: Path | None = None,
    checkout: str | None = None,
) -> DebateConfig:
    """Returns the config, with what seats must not see taken out of every diff. It blocks.

    Args:
        earlier: The record that `since` names.
        scope: What is known of the diff's origin.
        folder: Has the changed files, in which a secret may lie outside the hunks.
        checkout: The repository and its branch, for the title. Default: the name of `repo`.
    """
    if request.diff is None and not request.documents:
        raise BadInputError("a review needs a `diff`, or `documents`.")
    findings = _earlier_findings(earlier, request.dismiss)
    exclude = exclusions_of(earlier, request.exclude)
    screen = DiffScreen(exclude, folder, show_keys=bool(request.show_keys))
    if any(document.text_ref for document in request.documents):
        raise BadInputError("documents: each has a `name` and a `text`, and no reference.")

    def screened(name: str, text: str) -> str:
        return screen.kept(parse_diff(text, name)) if is_diff(name, text) else text

    texts = [
        (document.name, screened(document.name, document.text)) for document in request.documents
    ]
    if (diff := request.diff) is not None:
        is_from_git = scope and scope.base  # It was screened as it was read.
        texts.insert(0, (DIFF_NAME, diff if is_from_git else screened(DIFF_NAME, diff)))
    if (size := sum(len(text.encode(errors="replace")) for _, text in texts)) > MAX_ATTACHED_BYTES:
        raise BadInputError(
            f"the change has {size:,} bytes, and the limit is {MAX_ATTACHED_BYTES:,}. Leave some "
            "of it out with " + flag("exclude") + ", or choose a nearer base."
        )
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
    description = request.description or (earlier.topic.description if earlier else "")
    config = {k: v for k, v in request.explicit_fields().items() if k not in _NOT_IN_A_CONFIG}
    if request.repo and (findings or any(text.strip() for _, text in texts)):
        config |= {"repo": request.repo, "exclude": exclude or None}
    if not checkout and isinstance(request.repo, str):
        checkout = printable((folder.resolve() if folder else Path(request.repo)).name)[:60]
    title = f"Review {checkout}: {scope.source}" if checkout else f"Review {scope.source}"
    return DebateConfig(
        **config | {"protocol": "review"},
        topic={"title": title, "description": description},
        files=[Attachment(name=name, text=text) for name, text in texts],
        review_scope=scope,
    )


def exclusions_of(earlier: DebateRecord | None, exclude: Sequence[str]) -> list[str]:
    """Returns the globs, after those of the earlier review: what was kept back stays so."""
    scope = earlier.config.review_scope if earlier else None
    return list(dict.fromkeys([*(scope.exclude if scope else ()), *exclude]))


def within_limit(skipped: dict[str, str]) -> dict[str, str]:
    """Returns the skipped files, with those past the limit counted by their reason."""
    if len(skipped) <= MOST_SKIPPED:
        return skipped
    entries = sorted(skipped.items(), key=lambda entry: needs_no_review(entry[1]))
    named = MOST_SKIPPED - 100
    rest = Counter(why for _, why in entries[named:])
    counted = {f"({n:,} more, each of which {why})": why for why, n in rest.most_common(100)}
    return dict(entries[:named]) | counted


def check_earlier(earlier: DebateRecord) -> None:
    if not earlier.is_review:
        raise BadInputError(f"since: {earlier.debate_id} is a debate, and not a review.")
    if earlier.is_open:
        raise OpenDebateError.named(earlier.debate_id)


def _earlier_findings(earlier: DebateRecord | None, dismiss: Sequence[str]) -> list[Finding]:
    if not earlier:
        if dismiss:
            raise BadInputError("dismiss: it needs `since`, the review that has those findings.")
        return []
    check_earlier(earlier)
    ids, dismissed = [finding.id for finding in earlier.findings], {id.upper() for id in dismiss}
    if missing := sorted(dismissed - set(ids)):
        raise BadInputError(f"dismiss: {unknown('finding', missing[0], ids)}")
    backed = unplaced_but_backed(earlier.findings)
    return [
        finding.copy_with(
            dismissed=finding.dismissed or finding.id in dismissed,
            checks=[check for check in finding.checks if check.verdict != "fixed"],
        )
        for finding in earlier.findings
        if finding.verified or finding.dismissed or finding.id in dismissed or finding in backed
    ]


def _last_number(earlier: DebateRecord | None, carried: Sequence[Finding]) -> int | None:
    """Returns the number of the last id that was used, unless a finding still has it."""
    if not earlier:
        return None
    scope = earlier.config.review_scope or ReviewScope()
    used = [finding.number for finding in (*earlier.findings, *earlier.fixed, *scope.earlier)]
    last = max([scope.last_number or 0, *used])
    return last if last > max((finding.number for finding in carried), default=0) else None
