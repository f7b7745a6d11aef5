"""What the replies of a review's stages have in common."""

from durable_debate.parsing.output import Output, Schema, object_of

TEXT = {"type": "string"}


class ListOutput(Output):
    """A JSON object with one list. Its quotes are found in the source afterwards."""

    is_prose, is_json = False, True
    asks_for_quote_tags = False
    peers = "reviewers"
    listing_template, repair_template = "findings.jinja", "misquoted.jinja"
    key: str

    def json_form(self) -> str:
        return self.text_form()

    def text_of(self, reply: str) -> str:
        return reply

    def _list_of(self, first: dict[str, Schema], last: dict[str, Schema]) -> dict[str, Schema]:
        """`last`: the judgement, which a model makes better once it has explained."""
        place = {"path": TEXT, "line": self._line(), "quote": TEXT}
        entry = first | place | {"explanation": self._text(300)} | last
        return {self.key: {"type": "array", "items": object_of(entry)}}

    def _line(self) -> Schema:
        """In a repair, a model that cannot copy can still choose among the lines it is shown."""
        nearest = [claim.nearest for claim in self.request.review.misquoted]
        if not (nearest and all(lines in self.request.review.nearest for lines in nearest)):
            return {"type": ["integer", "null"]}
        shown = sorted(
            {number for lines in self.request.review.nearest for number in lines.numbered_lines}
        )
        return {"type": "integer", "enum": shown} if shown else {"type": ["integer", "null"]}

    def _one_id(self) -> Schema:
        return {"type": "string", "enum": [finding.id for finding in self.request.review.findings]}
