"""A review's findings in HTML, by file."""

from collections.abc import Iterable

from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup

from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Finding
from durable_debate.reports.html import TEMPLATES
from durable_debate.review.reports import findings, proof, words

_TEMPLATES = TEMPLATES.overlay(
    loader=ChoiceLoader([PackageLoader(f"durable_debate.{name}") for name in ("review", "reports")])
)


def findings_html(record: DebateRecord, sources: str) -> Markup:
    """Returns the findings and the fixed ones, or nothing if there are none."""
    if not (record.findings or record.fixed):
        return Markup()
    shown = {"findings": findings, "status_of": words.status, "by_file": _by_file}
    shown["proof_label"] = proof.label
    shown["statuses"] = set(map(words.status, record.findings))
    macros = _TEMPLATES.get_template("findings.html.jinja").make_module(shown)
    return Markup(vars(macros)["all"](record, sources))


def _by_file(found: Iterable[Finding]) -> list[tuple[str, list[Finding]]]:
    """Groups findings by path, in their order. Reproduced ones have groups of their own."""
    files: dict[tuple[str, bool], list[Finding]] = {}
    for finding in found:
        is_proved = finding.stands and finding.is_reproduced
        files.setdefault((finding.path, is_proved), []).append(finding)
    return [(path, group) for (path, _), group in files.items()]
