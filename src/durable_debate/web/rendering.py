"""The page's templates, which build on those of the HTML export."""

from typing import get_args
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup

from durable_debate.models.record import DebateRecord
from durable_debate.models.review import SEVERITIES
from durable_debate.models.values import Reasoning, Resolution, Tier
from durable_debate.reports.html import TEMPLATES, protocol_of, with_code
from durable_debate.reports.remedies import LABELS, reword
from durable_debate.reports.words import escape_controls
from durable_debate.review.reports import words as review_words
from durable_debate.review.reports.proof import has_a_failed_fix


def _has_rounds(record: DebateRecord) -> bool:
    protocol = protocol_of(record)
    if record.is_review:
        is_whole = record.status == "completed" and not record.error_message
        return not is_whole or any(finding.status == "disputed" for finding in record.findings)
    return not protocol or protocol.has("rounds")


def _message(text: str) -> Markup:
    """Renders an error or a notice of ours, in the page's own terms."""
    return with_code(reword(text, "page"))


_TEMPLATES = TEMPLATES.overlay(
    loader=ChoiceLoader([PackageLoader(f"durable_debate.{name}") for name in ("web", "reports")])
)

_TEMPLATES.filters.update(has_rounds=_has_rounds, message=_message, status=review_words.status)
_TEMPLATES.tests.update(failed_fix=has_a_failed_fix)
_TEMPLATES.globals.update(
    labels=LABELS,
    review_words=review_words,
    severities=SEVERITIES[::-1],
    options={
        "reasoning": get_args(Reasoning),
        "resolution": get_args(Resolution),
        "tier": get_args(Tier),
    },
)


def quote_id(debate_id: str) -> str:
    return quote(debate_id, safe="")


def page(request: Request, name: str, **values: object) -> HTMLResponse:
    template = _TEMPLATES.get_template(f"{name}.html.jinja")
    signed_in, has_link = bool(request.state.session), bool(request.app.state.access.link_token)
    html = template.render(values, quote_id=quote_id, signed_in=signed_in, has_link=has_link)
    return HTMLResponse(escape_controls(html))


def part(file: str, macro: str, *arguments: object) -> str:
    """Renders a piece of a page with one of a template's macros."""
    macros = _TEMPLATES.get_template(f"{file}.html.jinja").module
    return escape_controls(str(getattr(macros, macro)(*arguments)))


def stylesheet() -> str:
    return _TEMPLATES.get_template("page.css").render()
