"""How a review is planned, estimated and forked. This is all that `planning/` knows of one."""

from collections.abc import Iterator
from typing import TypeVar

from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.fork import DebateInput, ForkState
from durable_debate.models.messages import coded, in_field
from durable_debate.models.plan import Plan
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import MOST_FINDINGS, Finding
from durable_debate.models.review_scope import ReviewPlan, ReviewScope
from durable_debate.models.turn_request import PriorTurn
from durable_debate.planning.kind import DebatePlanning, OpenRepository
from durable_debate.planning.reuse import ForkRequest
from durable_debate.review.change.diffs import is_diff, parse_diff
from durable_debate.review.change.screening import DiffScreen, within_limit
from durable_debate.review.planning.fork import review_fork
from durable_debate.review.planning.parts import with_parts
from durable_debate.review.planning.simulation import ReviewSimulation
from durable_debate.review.planning.since.increment import files_since_baseline

C = TypeVar("C", bound=DebateConfig)


class ReviewPlanning(DebatePlanning):
    """The steps for a review. `DebatePlanning` says what each is for."""

    has_an_answer = False
    divides_material = True

    def screen(self, config: C) -> C:
        """Removes what seats must not see from the diffs, unless `review_config` already has."""
        if config.review_scope or (isinstance(config, DebateInput) and config.fork_state):
            return config
        screen = DiffScreen(show_keys=bool(config.show_keys))
        files = [
            file.copy_with(text=screen.kept(parse_diff(file.text, file.name)))
            if is_diff(file.name, file.text)
            else file
            for file in config.files
        ]
        if not (screen.skipped or screen.secrets):
            return config
        scope = ReviewScope(
            source="the given diff",
            skipped=within_limit(screen.skipped),
            secrets=screen.secrets[:MOST_FINDINGS] or None,
        )
        return config.copy_with(files=files, review_scope=scope)

    def check(self, config: DebateConfig) -> None:
        for key in ("choices", "output_schema", "escalate"):
            if getattr(config, key):
                raise BadInputError(
                    in_field(key, "a review has findings, and no answer to vote on.")
                )
        if not (config.files or config.review_scope):
            raise BadInputError(
                in_field("files", "a review needs a diff or a document.")
                + coded("review_help", " See `debate review -h`.")
            )

    def needs_agents(self, config: DebateConfig) -> bool:
        """With nothing new to read, they only look at the findings of an earlier review."""
        earlier = config.review_scope.earlier if config.review_scope else []
        if _is_empty(config):
            return any(finding.stands or not finding.verified for finding in earlier)
        return bool(earlier) or files_since_baseline(config) != []

    def with_material(self, plan: Plan, config: DebateConfig) -> Plan:
        plan = _with_stages_to_hold(plan)
        if not _is_empty(config):
            return with_parts(plan, config)
        all_skipped = bool(config.review_scope and config.review_scope.skipped)
        return plan.copy_with(review=ReviewPlan(parts=[], all_skipped=all_skipped))

    def with_earlier_results(
        self, plan: Plan, config: DebateConfig, repository: OpenRepository
    ) -> Plan:
        # Clients load this file, and only a worker looks findings up.
        from durable_debate.review.planning.proving import with_diffs
        from durable_debate.review.planning.since.earlier_findings import with_earlier_findings

        snapshot = repository()
        return with_diffs(with_earlier_findings(plan, config, snapshot), config, snapshot)

    def simulation(self, plan: Plan, fork: ForkState, *, agreeing: bool) -> ReviewSimulation:
        assert plan.review
        return ReviewSimulation(plan, fork.for_chunks(len(plan.review.parts)), agreeing=agreeing)

    def fork(self, request: ForkRequest) -> tuple[DebateConfig, ForkState]:
        return review_fork(request)

    def results_for_ask(self, record: DebateRecord) -> Iterator[PriorTurn]:
        for finding in record.findings:
            title = f"{finding.id}, {'dismissed' if finding.dismissed else finding.status}"
            yield PriorTurn(speaker="A finding", title=title, text=_in_full(finding))


def _with_stages_to_hold(plan: Plan) -> Plan:
    """Leaves `prove` out of a review that runs no code, so that 0.2.0 can still read its plan."""
    protocol = plan.protocol
    if not plan.options.run_code:
        stages = [stage for stage in protocol.stages if stage.kind != "prove"]
        return plan.copy_with(protocol=protocol.copy_with(stages=stages))
    if protocol.has("prove"):
        return plan
    notice = f"No finding is proved: {protocol.name} has no prove stage."
    return plan.copy_with(notices=[*plan.notices, notice])


def _is_empty(config: DebateConfig) -> bool:
    return not any(file.text.strip() for file in config.files)


def _in_full(finding: Finding) -> str:
    lines = [
        f"{finding.title} ({finding.severity}), raised by {', '.join(finding.raised_by)}.",
        f"In {finding.path}:{finding.start_line or '?'}: {finding.quote}",
        finding.explanation,
    ]
    if finding.rule:
        lines.append(f"It rests on this rule in {finding.rule.path}: {finding.rule.quote}")
    if finding.fix is not None:
        lines.append(f"Proposed in place of those lines: {finding.fix or '(nothing)'}")
    if proof := finding.proof:
        lines.append(f"Its proof by a test: {proof.status}. {proof.reason or ''}")
        printed = [f"On the change it printed: {run.output}" for run in proof.runs_on("change")]
        lines += [proof.command, *printed[:1]]
    if finding.dismissed_because:
        lines.append(f"It was dismissed for this reason: {finding.dismissed_because}")
    for check in finding.checks:
        counts = "" if check.counts else ", which does not count"
        lines += [f"{check.seat}: {check.verdict}{counts}. {check.explanation}", check.quote]
    return "\n".join(filter(None, lines))
