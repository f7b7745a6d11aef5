"""A record as a document."""

from typing import Literal

from durable_debate.models.record import DebateRecord
from durable_debate.reports import outline, words
from durable_debate.reports.decision import decision
from durable_debate.reports.markdown import as_markdown
from durable_debate.reports.text import as_text

Format = Literal["markdown", "json", "html", "text", "decision", "sarif", "github", "patch"]


def document(record: DebateRecord, format: Format) -> str:
    if format == "json":
        return words.as_json(record.model_dump(mode="json")) + "\n"
    if format == "decision":
        return as_markdown(decision(record))
    if format == "sarif":
        from durable_debate.review.reports.sarif import as_sarif

        return words.as_json(as_sarif(record)) + "\n"
    if format == "github":
        from durable_debate.review.reports.github import as_github_review

        return words.as_json(as_github_review(record)) + "\n"
    if format == "patch":
        from durable_debate.review.reports.patch import as_patch

        return as_patch(record).text
    if format == "html":
        from durable_debate.reports.html import as_html

        return as_html(record)
    return (as_text if format == "text" else as_markdown)(outline.full(record))
