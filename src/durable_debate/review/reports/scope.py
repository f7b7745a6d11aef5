"""Words what a review was judged by, and how much of the change it read."""

from durable_debate.models.review_scope import ReviewScope

_MOST_NAMED = 10


def team_line(scope: ReviewScope) -> str | None:
    """Says which of the team's rules and settings were used. None for a change not from git."""
    if not scope.rules_commit:
        return None
    names = [rule.name for rule in scope.rules[:_MOST_NAMED]]
    if more := len(scope.rules) - len(names):
        names.append(f"{more:,} more")
    if scope.settings_file:
        settings = [
            *([f"fail on {scope.fail_on}"] if scope.fail_on else []),
            *(["allow gaps"] if scope.allow_gaps else []),
        ]
        names.append(scope.settings_file + (f" ({', '.join(settings)})" if settings else ""))
    if not names:
        return "Team rules: the base has no REVIEW.md, AGENTS.md or CLAUDE.md for this change"
    return f"Team rules, from the base ({scope.rules_commit[:10]}): {', '.join(names)}"


def reading_line(scope: ReviewScope) -> str | None:
    """Says that a review built on an earlier one. None if it had no whole review to build on."""
    if not (baseline := scope.baseline):
        return None
    at = f" (of {baseline.head[:10]})" if baseline.head else ""
    line = f"Only what has changed since the last whole review{at} had to be read"
    if baseline.base != scope.base:
        line += ". The base has moved since, and the rest was not read against it again"
    return line
