"""The debate code reaches a review through its interface, and not through branches."""

import re
from pathlib import Path

import pytest

import durable_debate

SOURCE = Path(durable_debate.__file__).parent
MAY_ASK = {"review", "models", "cli", "web", "mcp", "testing.py"}
ASKS = re.compile(
    r"""
    \b(is_review|review_scope|whole_material|misquoted|unread_findings)\b
    | \bplan\.review\b
    | \.review\.\w
    | \.(findings|claims|checks)\b
    | \b(record|result|verdict)\.(fixed|gaps)\b
    | ["'](find|check|findings|checks|duplicates)["']
    | (protocol|name)\S*\ [=!]=\ ["']review["']
    """,
    re.VERBOSE,
)


def files_of_the_lines_that_ask():
    return [
        path.relative_to(SOURCE).as_posix()
        for path in sorted([*SOURCE.rglob("*.py"), *SOURCE.rglob("*.jinja")])
        if path.relative_to(SOURCE).parts[0] not in MAY_ASK
        for line in path.read_text("utf-8").splitlines()
        if ASKS.search(line) and not line.lstrip().startswith("from ")
    ]


def test_at_most_five_lines_ask_whether_a_debate_is_a_review():
    files = files_of_the_lines_that_ask()

    assert 0 < len(files) <= 5, files


@pytest.mark.parametrize(
    "line",
    [
        "if record.is_review:",
        "if plan.review:",
        "if turn.review.was_read:",
        "scope = config.review_scope",
        "if transcript.findings:",
        "{% if record.fixed %}",
        'if request.expects in ("findings", "checks"):',
        'case "check":',
        'if config.protocol == "review":',
    ],
)
def test_each_spelling_of_the_question_is_counted(line):
    assert ASKS.search(line)
