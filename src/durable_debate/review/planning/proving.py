"""What the plan of a review needs for its proofs."""

from collections.abc import Mapping

from durable_debate.masking.marks import MARK
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import flag
from durable_debate.models.plan import Plan
from durable_debate.models.stored_text import StoredText
from durable_debate.review.change.diffs import diffs_in, is_diff
from durable_debate.review.proving.sides import MismatchError, without_change


def with_diffs(plan: Plan, config: DebateConfig, snapshot: Mapping[str, str] | None) -> Plan:
    """Returns the plan with the diffs that proofs undo, and how the snapshot differs from them.

    Refuses a given diff that the repository lacks: every test would pass on the old code.
    """
    if not (plan.review and plan.options.run_code and snapshot):
        return plan
    is_from_git = bool(config.review_scope and config.review_scope.base)
    # Beside a change from git, a patch among the documents is no part of the change.
    given = filter(None, [config.reviewed_diff]) if is_from_git else config.files
    diffs = {file.name: file.text for file in given if is_diff(file.name, file.text)}
    changed = diffs_in(diffs)
    if not is_from_git:
        try:
            without_change(snapshot, changed, every_file=True)
        except MismatchError as error:
            raise BadInputError(
                flag("run_code") + " needs the repository with the change applied, and there "
                f"{error} is not as the diff leaves it. Apply the diff, "
                "or leave that file out with " + flag("exclude") + "."
            ) from None
    files = [file for file in changed if not file.is_deleted]
    skipped = config.review_scope.skipped if config.review_scope else {}
    review = plan.review.copy_with(
        diffs=[StoredText(text=text) for text in diffs.values()],
        lacking=[path for path in (*skipped, *(f.path for f in files)) if path not in snapshot],
        removed=[f.old_path or f.path for f in changed if f.is_deleted or f.old_path],
        masked=[
            file.path
            for file in files
            if any(row.sign == "+" and MARK.search(row.text) for row in file.rows)
        ],
    )
    return plan.copy_with(review=review)
