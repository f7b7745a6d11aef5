"""The kinds of output that the stages of a debate ask for, and the table of all kinds.

A new kind is a class here, a value of `Expects`, and the field of `Turn` that holds what was read.
"""

import json

from durable_debate.engine.fields import answer_of
from durable_debate.models.turn import StanceReply, Turn
from durable_debate.models.turn_request import Expects, TurnRequest
from durable_debate.parsing.arguments import estimate_confidence, key_arguments
from durable_debate.parsing.choices import option_named
from durable_debate.parsing.comparison import comparison_key
from durable_debate.parsing.conditions import amendment_in
from durable_debate.parsing.labels import read_backing, read_groups, read_ranking
from durable_debate.parsing.objects import read_object
from durable_debate.parsing.output import (
    SMALL_ANSWER_CHARS,
    SMALL_ARGUMENT_CHARS,
    Output,
    Schema,
    object_of,
)
from durable_debate.parsing.scores import read_scores
from durable_debate.parsing.stance import read_qualified, read_stance
from durable_debate.parsing.validation import InvalidObjectError, wrapped_schema
from durable_debate.review.replies.outputs import REVIEW_OUTPUTS


class StanceOutput(Output):
    """Any answer, and a confidence."""

    may_be_new = True

    @property
    def listing(self) -> str | None:
        return "choices" if self.request.closed else super().listing

    def text_form(self) -> str:
        return (
            f"End with these two lines:\nANSWER: <{self._answer_form()}>\n"
            "CONFIDENCE: <from 0 to 100, how likely it is that this answer is right>\n\n"
            "Add one of these lines only if it applies:\n"
            "AMENDMENT: <a change or condition without which you do not back that answer>\n"
            "MISSING: <information that you lack, and that could change your answer>"
        )

    def json_form(self) -> str:
        by_label = self.request.proposals and not self.request.closed
        label = "the label of the proposal you back, or else " if by_label else ""
        return (
            f'{super().json_form()}"answer" is {label}your answer in a few words, and '
            '"confidence" is from 0 to 100. "amendment" is empty, or a change or condition without '
            'which you do not back that answer. "missing" is empty, or information that you lack.'
        )

    def read(self, turn: Turn, reply: str) -> Turn:
        request = self.request
        choices = [proposal.text for proposal in request.proposals] if request.closed else None
        stance = read_stance(reply, choices=choices, scale=100)
        answer, amendment, qualified = stance.answer, stance.amendment, None
        if choices and not answer:
            answer = option_named(read_stance(reply).answer, request.question.text, choices)
        if choices and not answer:
            qualified, amendment = read_qualified(reply, choices) or (None, amendment)
        elif answer and not choices:
            backing = read_backing(answer, request.proposals, may_be_new=self.may_be_new)
            answer, added = backing or (None, None)
            amendment = amendment or added
        stated = stance.confidence is not None
        in_own_words = not choices and answer == stance.answer
        taken = StanceReply(
            answer=answer,
            answer_key=answer and (answer if choices else comparison_key(answer)),
            amendment=amendment,
            qualified=qualified,
            missing=stance.missing,
            confidence=stance.confidence if stated else estimate_confidence(turn.text),
            confidence_estimated=not stated,
        )
        headline = answer if in_own_words and request.seat.role == "moderator" else None
        return super().read(turn.copy_with(stance=taken).with_headline(headline), reply)

    def _answer_form(self) -> str:
        if self.request.closed:
            return "exactly one of the possible answers"
        if not self.may_be_new:
            return "the label of one proposal"
        if not self.request.proposals:
            return (
                "your answer in one short sentence, without reasons, or only the number if it is "
                "one"
            )
        if self.request.seat.role == "moderator":
            return (
                "only the label of the proposal that you uphold or refine, or, if you reject them "
                "all, your answer in one short sentence"
            )
        return (
            "only the label of the proposal you back, or, if none will do, a new one in one short "
            "sentence"
        )

    def _fields(self) -> dict[str, Schema]:
        request, fields = self.request, super()._fields()
        must_pick = request.proposals and (self.small or request.closed or not self.may_be_new)
        answer = {
            "answer": self._one_proposal() if must_pick else self._text(SMALL_ANSWER_CHARS, 1)
        }
        notes = (
            {} if self.small else {name: {"type": "string"} for name in ("amendment", "missing")}
        )
        # After its argument, a small model's answer is only more argument.
        return (
            (answer | fields if self.small else fields | answer)
            | {"confidence": _integer(100)}
            | notes
        )


class RulingOutput(StanceOutput):
    """One of the proposals."""

    may_be_new = False


class RankingOutput(Output):
    """A ballot: all the proposals, best first."""

    is_prose = False

    def text_form(self) -> str:
        return (
            "End with this line, which holds every label, best first:\n"
            "RANKING: <label > label > ...>"
        )

    def json_form(self) -> str:
        return f'{super().json_form()}"ranking" is the proposals, best first.'

    def read(self, turn: Turn, reply: str) -> Turn:
        return turn.copy_with(ranking=read_ranking(reply, self.request.proposals))

    def _fields(self) -> dict[str, Schema]:
        size = dict.fromkeys(("minItems", "maxItems"), len(self.request.proposals))
        ranking = {"type": "array", "items": self._one_proposal(), **size}
        return super()._fields() | {"ranking": ranking}


class ScoresOutput(Output):
    """A judge's score for each draft."""

    is_prose = False
    listing = None

    def text_form(self) -> str:
        labels = ", ".join(draft.label for draft in self.request.proposals)
        return (
            f"End with one such line for each of {labels}:\n"
            "SCORE: <label = a number from 0 to 10 | your rationale in a sentence or two>"
        )

    def json_form(self) -> str:
        return 'For each draft, give your "rationale" and your "score".'

    def read(self, turn: Turn, reply: str) -> Turn:
        return turn.copy_with(scores=read_scores(reply, self.request.proposals))

    def _fields(self) -> dict[str, Schema]:
        mark = object_of({"rationale": self._text(SMALL_ANSWER_CHARS), "score": _integer(10)})
        return {draft.label: mark for draft in self.request.proposals}


class GroupsOutput(Output):
    """The proposals that are one answer in different words."""

    is_prose = has_schema = False

    def text_form(self) -> str:
        return (
            "For each group write one line like the following, with its labels. If there is none, "
            'write "none".\nSAME: <label = label>'
        )

    def read(self, turn: Turn, reply: str) -> Turn:
        return turn.copy_with(groups=read_groups(reply, self.request.proposals))


_CONDITION = "If your answer rests on a condition, end them with a line `AMENDMENT: <it>`."


class ObjectOutput(Output):
    """An argument, and then an object that meets the debate's schema."""

    is_json = True
    listing = None

    def __init__(self, request: TurnRequest) -> None:
        super().__init__(request)
        assert request.object
        self._asked = request.object

    def text_form(self) -> str:
        return (
            f"{self._standing()}Give your reasons first. {_CONDITION} Then end with one JSON "
            f"object, in a ```json block, that is valid against this schema:\n"
            f"{self._shown_schema()}"
        )

    def json_form(self) -> str:
        return (
            f'{self._standing()}Give one object with two keys. "argument" is your reasons. '
            f'{_CONDITION} "result" is your answer, valid against this schema:\n'
            f"{self._shown_schema()}"
        )

    def schema(self) -> Schema:
        return wrapped_schema(self._asked.spec.json_schema, self._text(SMALL_ARGUMENT_CHARS))

    def read(self, turn: Turn, reply: str) -> Turn:
        try:
            output, argument = read_object(reply, self._asked)
        except InvalidObjectError as error:
            return turn.copy_with(unread_because=str(error))
        answer = answer_of(output, self._asked.spec)
        shown = json.dumps(output, ensure_ascii=False, indent=2)
        return turn.copy_with(
            text=f"{argument}\n\n```json\n{shown}\n```".strip(),
            arguments=key_arguments(argument),
            stance=StanceReply(answer=answer, answer_key=answer, amendment=amendment_in(argument)),
            output=output,
        )

    def _shown_schema(self) -> str:
        return json.dumps(self._asked.spec.json_schema, ensure_ascii=False)

    def _standing(self) -> str:
        """Returns what the vote has settled so far."""
        asked = self._asked
        fixed, agreed = (json.dumps(v, ensure_ascii=False) for v in (asked.fixed, asked.agreed))
        if asked.fixed:
            return f"The vote has set these values. Keep them, and write the rest to fit: {fixed}\n"
        settled = f"The seats agree on {agreed}. Keep that, and argue it no further.\n"
        disputed = f"Still in dispute, and all that is to be argued: {', '.join(asked.disputed)}.\n"
        return settled * bool(asked.agreed and asked.disputed) + disputed * bool(asked.disputed)


_KINDS: dict[Expects, type[Output]] = {
    "speech": Output,
    "stance": StanceOutput,
    "ruling": RulingOutput,
    "ranking": RankingOutput,
    "scores": ScoresOutput,
    "groups": GroupsOutput,
    "object": ObjectOutput,
    **REVIEW_OUTPUTS,
}


def output_of(request: TurnRequest) -> Output:
    return _KINDS[request.expects](request)


def _integer(most: int) -> Schema:
    return {"type": "integer", "minimum": 0, "maximum": most}
