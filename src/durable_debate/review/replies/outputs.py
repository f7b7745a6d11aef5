"""What the stages of a review ask for."""

from durable_debate.models.review import (
    MOST_FINDINGS,
    SEVERITIES,
    Check,
    Claim,
    Excerpt,
    ReviewReply,
)
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import Expects
from durable_debate.parsing.output import Output, Schema
from durable_debate.review.replies.list_output import ListOutput
from durable_debate.review.replies.proofs import ProofsOutput
from durable_debate.review.replies.reading import (
    CheckEntry,
    RaisedEntry,
    read_duplicates,
    read_entries,
)

_PLACE = (
    '"path" is the file, and "quote" is a few whole lines of it, copied exactly, without line '
    'numbers or a diff\'s "+". Keep the "-" before a removed line. "line" is the number of its '
    "first line in the new file if that text is there more than once, and else null."
)
_OPTIONAL = {
    "rule": (
        '"rule" is the sentence of the team\'s rules that the finding rests on, copied exactly, '
        "or null if it rests on none."
    ),
    "fix": (
        '"fix" is the text to put in place of the quoted lines: whole lines with their indent, and '
        "no fence, diff signs or advice. So quote every line that must change. To delete lines, "
        "quote a neighbour too, and give only that. It is null unless you are sure that this one "
        "replacement mends the fault."
    ),
}


class FindingsOutput(ListOutput):
    """The faults that a reviewer raises."""

    key, listing = "findings", "settled"
    analysis_topic = "what could go wrong, and how badly"
    reads_cut_replies = True  # The findings that are whole still stand.

    @property
    def _optional(self) -> list[str]:
        """The fields that may be null. A small model has no room for a fix beside its findings."""
        is_asked = {"rule": bool(self.request.review.rules), "fix": not self.small}
        return [name for name in _OPTIONAL if is_asked[name]]

    def text_form(self) -> str:
        keys = "".join(f'"{name}": ..., ' for name in self._optional)
        meanings = "".join(f"{_OPTIONAL[name]}\n" for name in self._optional)
        return (
            "End with one JSON object, whose list is empty if you found nothing:\n"
            '{"findings": [{"title": ..., "path": ..., "line": ..., "quote": ..., '
            f'"explanation": ..., {keys}"severity": ...}}]}}\n'
            '"title" names the fault in one line. "explanation" says when it strikes, and what '
            f"happens then. {_PLACE}\n{meanings}"
            '"severity" is "critical" for lost data or a security hole, "high" for wrong results '
            'or a crash in ordinary use, "medium" for the same in rare cases, and "low" for the '
            "rest."
        )

    def _fields(self) -> dict[str, Schema]:
        severity = {"type": "string", "enum": list(SEVERITIES)}
        optional: dict[str, Schema] = {
            name: {"type": ["string", "null"]} for name in self._optional
        }
        return self._list_of({"title": self._text(100, 1)}, optional | {"severity": severity})

    def read(self, turn: Turn, reply: str) -> Turn:
        entries = read_entries(reply, self.key, RaisedEntry)
        unread, problem = entries.unread, entries.problem
        if entries.read is None:
            review = ReviewReply(unread_findings=unread)
            return turn.copy_with(review=review, unread_because=problem)
        claims = [
            Claim(
                **entry.model_dump(exclude={"rule"}),
                rule=Excerpt(quote=entry.rule) if entry.rule.strip() else None,
                start_line=entry.line,
                seat=turn.seat,
                part=turn.chunk_index,
            )
            for entry in entries.read
        ]
        claims = list({(c.title, c.path, c.quote, c.start_line): c for c in claims}.values())
        if (excess := len(claims) - MOST_FINDINGS) > 0:
            claims.sort(key=lambda claim: SEVERITIES.index(claim.severity), reverse=True)
            unread += excess
            problem = (
                f"Only the worst {MOST_FINDINGS} of a reply are kept. Mend those, "
                "and start a new review."
            )
        review = ReviewReply(claims=claims[:MOST_FINDINGS], unread_findings=unread)
        return turn.copy_with(review=review, unread_because=problem)


class ChecksOutput(ListOutput):
    """A reviewer's verdict on each finding that it was shown."""

    key, listing = "checks", "findings"
    analysis_topic = "whether each finding holds"

    def text_form(self) -> str:
        fixed = ', or "fixed" for an earlier finding that the code as it is now no longer has'
        fixed = fixed if self._has_earlier_findings else ""
        return (
            "End with one JSON object, with an entry for each finding:\n"
            '{"checks": [{"id": ..., "path": ..., "line": ..., "quote": ..., '
            '"explanation": ..., "verdict": ...}]}\n'
            f'"verdict" is "confirm", "refute" or "unsure"{fixed}. For your evidence: {_PLACE}'
        )

    @property
    def _has_earlier_findings(self) -> bool:
        return any(finding.may_be_fixed for finding in self.request.review.findings)

    def _fields(self) -> dict[str, Schema]:
        verdicts = ["confirm", "refute", "unsure", *["fixed"] * self._has_earlier_findings]
        return self._list_of(
            {"id": self._one_id()}, {"verdict": {"type": "string", "enum": verdicts}}
        )

    def read(self, turn: Turn, reply: str) -> Turn:
        entries = read_entries(reply, self.key, CheckEntry)
        if entries.read is None or entries.unread:
            return turn.copy_with(unread_because=entries.problem)
        asked, checks = {finding.id: finding for finding in self.request.review.findings}, {}
        for entry in (entry for entry in entries.read if entry.id in asked):
            finding = asked[entry.id]
            if entry.verdict == "fixed" and not finding.may_be_fixed:
                entry.verdict = "unsure"
            checks[entry.id] = Check(
                **entry.model_dump() | {"path": entry.path or finding.path},
                start_line=entry.line,
                seat=turn.seat,
                round=turn.round,
            )
        return turn.copy_with(review=ReviewReply(checks=list(checks.values())))


class DuplicatesOutput(Output):
    """The findings that are one fault in different words."""

    is_prose = has_schema = False
    listing, listing_template = "findings", "findings.jinja"

    def text_form(self) -> str:
        return (
            'For each group write one line like the following. If there is none, write "none".\n'
            "SAME: <id = id>"
        )

    def read(self, turn: Turn, reply: str) -> Turn:
        ids = {finding.id for finding in self.request.review.findings}
        return turn.copy_with(groups=read_duplicates(reply, ids))


REVIEW_OUTPUTS: dict[Expects, type[Output]] = {
    "findings": FindingsOutput,
    "duplicates": DuplicatesOutput,
    "checks": ChecksOutput,
    "proofs": ProofsOutput,
}
