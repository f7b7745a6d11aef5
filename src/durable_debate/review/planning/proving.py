"""What the plan of a review needs for its proofs."""

from collections.abc import Mapping

from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import flag
from durable_debate.models.plan import Plan
from durable_debate.models.stored_text import StoredText
from durable_debate.review.change.diffs import diffs_in, is_diff
from durable_debate.review.proving.sides import MismatchError, without_change


def with_diffs(plan: Plan, config: DebateConfig, snapshot: Mapping[str, str] | None) -> Plan:
    """Returns the plan with the diffs that proofs undo.

    Refuses a given diff that the repository lacks: every test would pass on the old code.
    """
    if not (plan.review and plan.options.run_code and snapshot):
        return plan
    diffs = {file.name: file.text for file in config.files if is_diff(file.name, file.text)}
    if config.review_scope and config.review_scope.base:  # A patch among its documents is none.
        diffs = {file.name: file.text for file in filter(None, [config.reviewed_diff])}
    else:
        try:
            without_change(snapshot, diffs_in(diffs), every_file=True)
        except MismatchError as error:
            raise BadInputError(
                flag("run_code") + " needs the repository with the change applied, and there "
                f"{error} is not as the diff leaves it. Apply the diff, "
                "or leave that file out with " + flag("exclude") + "."
            ) from None
    texts = [StoredText(text=text) for text in diffs.values()]
    return plan.copy_with(review=plan.review.copy_with(diffs=texts))
