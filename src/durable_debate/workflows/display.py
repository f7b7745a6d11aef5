"""What the Temporal UI shows of a debate besides its history."""

from temporalio import workflow
from temporalio.common import SearchAttributeKey

from durable_debate.models.plan import Plan
from durable_debate.models.record import DebateResult, DebateSummary
from durable_debate.models.text import as_markdown_line
from durable_debate.models.wire import MEMO

_WAITS = {
    "rate_limit": ", waiting for a rate limit to lift",
    "paused": ", paused until `debate resume`",
    "review": ", waiting for a review. `debate resume` ends it",
}


def make_searchable(plan: Plan, values: dict[str, str | None]) -> None:
    workflow.upsert_search_attributes(
        [
            SearchAttributeKey.for_keyword(name).value_set(value)
            for name, value in values.items()
            if value and name in plan.search_attributes
        ]
    )


def make_listable(result: DebateResult) -> None:
    workflow.upsert_memo({MEMO: DebateSummary.of(result).model_dump(mode="json")})


def details(result: DebateResult, stage: str) -> str:
    """Renders a debate as Markdown. The UI renders tables poorly, so the standings are lists."""
    lines = [f"**{_text(result.topic.title[:1000])}**", ""]
    if result.is_open:
        lines.append(f"Now: {_text(stage)}{_WAITS.get(str(result.waiting), '')}.")
    elif result.status == "completed":
        answer = _text(result.headline or result.answer or "no answer won")
        outcome = result.outcome or "no vote"
        lines.append(f"Verdict: **{answer}** ({outcome}, by {result.decided_by}).")
    else:
        lines.append(f"No verdict: {_text(result.error_message or result.status)}")
    for standings in (*result.standings[:1], *result.standings[1:][-1:]):
        title = _text(standings.title.capitalize())
        lines += ["", f"{title}: {_text(standings.outcome)}", ""]
        silent = {"no stance": standings.silent} if standings.silent else {}
        for answer, seats in {**standings.backers, **silent}.items():
            lines.append(f"- {_text(answer)}: {_text(', '.join(seats))}")
    return "\n".join([*lines, "", f"{result.total_tokens:,} tokens."])


def _text(text: str) -> str:
    return as_markdown_line(text, 200)
