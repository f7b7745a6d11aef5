"""Takes the findings that the summary does not hold from their own comments."""

from collections.abc import Mapping

from durable_debate.models.review import Finding
from durable_debate.review.github.conversation import Conversation, Thread
from durable_debate.review.github.state import LeftOut, ReviewState, is_open


def recovered_state(conversation: Conversation) -> ReviewState:
    """Returns all that the comments know of the last review."""
    if conversation.state:
        return _with_left_out_findings(conversation.state, conversation.threads)
    if conversation.threads:
        return _from_threads_alone(conversation.threads)
    return ReviewState()


def _with_left_out_findings(state: ReviewState, threads: Mapping[str, Thread]) -> ReviewState:
    """Returns the state with only lost findings in `left_out`. They take a whole review."""
    findings = [_made_whole(finding, threads.get(finding.id)) for finding in state.findings]
    lost = {}
    for id, left_out in state.left_out.items():
        if id in threads and (finding := threads[id].finding):
            findings.append(_brought_up_to_date(finding, left_out))
        elif left_out.is_open:
            lost[id] = left_out
    baseline = None if lost else state.baseline
    return state.copy_with(findings=findings, left_out=lost, baseline=baseline)


def _made_whole(finding: Finding, thread: Thread | None) -> Finding:
    return thread.state.whole_version_of(finding) if thread and thread.state else finding


def _brought_up_to_date(finding: Finding, left_out: LeftOut) -> Finding:
    """The summary is newer than a thread if a run was cut off between the two."""
    if left_out.is_open and not is_open(finding):
        finding = finding.copy_with(
            status="unchecked",
            checks=[],
            dismissed=False,
            dismissed_because=None,
            dismissed_by=None,
        )
    return finding.copy_with(severity=left_out.severity)


def _from_threads_alone(threads: Mapping[str, Thread]) -> ReviewState:
    debate_ids = [thread.state.debate_id for thread in threads.values() if thread.state]
    return ReviewState(
        debate_id=debate_ids[-1] if debate_ids else "a lost review",
        findings=[thread.finding for thread in threads.values() if thread.finding],
        last_number=max(int(id.removeprefix("F")) for id in threads),
    )
