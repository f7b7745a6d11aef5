"""Turns a verdict into an exit code, by what `--expect`, `--require` and `--fail-on` ask of it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import click

from durable_debate.cli.options import F
from durable_debate.cli.output import ExitCode, err
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import SEVERITIES, Severity
from durable_debate.models.schema import NO_VALID_OBJECT
from durable_debate.models.settlement import why_field_unsettled, why_unsettled
from durable_debate.models.text import plural
from durable_debate.reports.text import say

_ACCEPTED_OUTCOMES = {"consensus": ("consensus",), "majority": ("consensus", "majority")}

_GAP_REMEDIES = {
    "seat": "Mend the cause, or add --replace or --standby, and repeat only those calls: `{fork}`.",
    "stage": "Add a larger budget or a later deadline to `{fork}`.",
    "repair": "Ask for the repair again, with a larger budget if it has one: `{fork}`.",
    "finding": "Read the finding. Fix it, or review again with `--since {id} --dismiss {finding}`.",
    "file": "Read the file yourself, and add `--exclude {glob}`. Or take it out of the change.",
    "rules": "Shorten the rules, choose larger models, or do without: `--exclude {glob}`.",
}
"""The remedy for each kind of gap."""
_CAPPED_REMEDIES = {
    "stage": "Go on in a fork, which has a cap and a deadline of its own: `{fork}`.",
    "repair": "Ask for the repair again: `{fork}`.",
}
"""In their place where the worker's cap is the budget, so that a larger one would not help."""


def review_gate_options(command: F) -> F:
    fail_on = click.option(
        "--fail-on",
        type=click.Choice(SEVERITIES),
        help="Exit with 4 if a review has a finding that stands and is this bad, or worse. "
        "Else with 3 if it has a gap: something that it did not check.",
    )
    allow_gaps = click.option(
        "--allow-gaps/--no-allow-gaps",
        default=None,
        help="With --fail-on: pass a review that has gaps. Default: as .debate.toml says, or no.",
    )
    return fail_on(allow_gaps(command))


def gate_options(command: F) -> F:
    expect = click.option(
        "--expect",
        metavar="ANSWER",
        help="Exit with 4 unless the seats plainly gave this answer. With --schema: FIELD=VALUE.",
    )
    require = click.option(
        "--require",
        type=click.Choice(list(_ACCEPTED_OUTCOMES)),
        help="Exit with 3 unless this many back the verdict, whatever it is.",
    )
    probable = click.option(
        "--min-probability",
        type=click.FloatRange(0, 1),
        metavar="P",
        help="With --calibration: exit with 3 if the verdict is less likely to be right.",
    )
    return expect(require(probable(command)))


def _explain_gaps(record: DebateRecord, fail_on: Severity) -> None:
    """Prints the remedy for each kind of gap. The gaps themselves have just been printed."""
    say(err, f"The review does not pass, as it has {plural(len(record.gaps), 'gap')}.")
    remedies = _GAP_REMEDIES | (_CAPPED_REMEDIES if record.is_capped else {})
    for kind in dict.fromkeys(gap.kind for gap in record.gaps):
        first, *others = (gap for gap in record.gaps if gap.kind == kind)
        more = f" and {len(others):,} more" if others else ""
        subject = first.finding or first.path or first.seat or "A skipped stage"
        remedy = remedies[kind].format(
            id=record.debate_id,
            fork=f"debate fork {record.debate_id} --fail-on {fail_on}",
            finding=first.finding,
            glob=shlex.quote("/" + re.sub(r"[\\*?\[\]]", r"\\\g<0>", first.path or "")),
        )
        say(err, f"{subject}{more}: {remedy}", lead="- ", hang="  ")
    say(err, "To pass in spite of gaps, add --allow-gaps.")


@dataclass(frozen=True)
class Gate:
    expect: str | None
    require: str | None
    min_probability: float | None
    fail_on: Severity | None
    allow_gaps: bool | None
    default_fail_on: Severity | None

    @classmethod
    def take(cls, flags: dict[str, Any], *, detach: bool = False) -> "Gate":
        """Returns the gate that a command's flags ask for, and removes those from `flags`."""
        gate = cls(*(flags.pop(field.name, None) for field in fields(cls)))
        if gate.expect is not None and not gate.expect.strip():
            raise click.UsageError("--expect is empty. Give the answer that is to pass.")
        if detach and (used := [name for name, value in vars(gate).items() if value is not None]):
            flag = f"--{used[0].replace('_', '-')}"
            raise click.UsageError(
                f"--detach does not wait for a verdict. Use `debate watch ID {flag}`."
            )
        return gate

    def check(self, choices: Sequence[str] | None, *, is_typed: bool = False) -> None:
        """Refuses an expectation that no verdict could meet."""
        if self.expect and is_typed and "=" not in self.expect:
            raise click.UsageError("with a schema, --expect takes FIELD=VALUE, as in safe=true.")
        if self.expect and choices and not self._matching_answer(choices):
            raise click.UsageError(
                f"--expect {self.expect!r} is not one of the choices: {', '.join(choices)}."
            )

    def check_kind(self, record: DebateRecord) -> None:
        """Refuses `--fail-on` for a debate, which has no findings and so would always pass."""
        if self.fail_on and not record.is_review:
            raise click.UsageError(f"--fail-on is for reviews, and {record.debate_id} is not one.")

    def exit_code(self, record: DebateRecord) -> ExitCode:
        """Returns the exit code for a completed debate, and prints why if it does not pass."""
        self.check_kind(record)
        return self.completed_for(record)._judge(record)

    def completed_for(self, record: DebateRecord) -> "Gate":
        """Returns the gate with a review's team settings where no flag was given."""
        if not (scope := record.config.review_scope):
            return self
        allow_gaps = scope.allow_gaps if self.allow_gaps is None else self.allow_gaps
        fail_on = self.fail_on or scope.fail_on or self.default_fail_on
        return replace(self, fail_on=fail_on, allow_gaps=allow_gaps)

    def _judge(self, record: DebateRecord) -> ExitCode:
        if record.has_no_valid_object:  # Version 0.2.0 stored such a debate as completed.
            say(err, NO_VALID_OBJECT)
            return ExitCode.FAILED
        failing = SEVERITIES[SEVERITIES.index(self.fail_on) :] if self.fail_on else ()
        if ids := [f.id for f in record.findings if f.stands and f.severity in failing]:
            say(err, f"Findings that are {self.fail_on} or worse: {', '.join(ids)}.")
            return ExitCode.UNEXPECTED
        if self.fail_on and record.gaps and not self.allow_gaps:
            _explain_gaps(record, self.fail_on)
            return ExitCode.SHORT_OF_REQUIRED
        if self.expect and (reason := self._unmet(record)):
            say(err, f"Not the expected “{self.expect}”: {reason}.")
            return ExitCode.UNEXPECTED
        if record.config.output_schema and record.output is None:
            say(err, f"There is no object. {record.headline}")
            return ExitCode.SHORT_OF_REQUIRED
        if self.require:
            agreed = record.outcome in _ACCEPTED_OUTCOMES[self.require]
            if not agreed or record.overruled or not record.answer:
                against = ", and the verdict is not theirs" if agreed else ""
                outcome = record.outcome or "no vote"
                say(
                    err, f"Short of the required {self.require}: the outcome is {outcome}{against}."
                )
                return ExitCode.SHORT_OF_REQUIRED
        if (least := self.min_probability) is not None and (record.probability or -1) < least:
            has = "none" if record.probability is None else f"{record.probability:g}"
            say(err, f"Short of a probability of {least:g}: the verdict has {has}.")
            return ExitCode.SHORT_OF_REQUIRED
        return ExitCode.OK

    def _matching_answer(self, answers: Sequence[str]) -> str | None:
        from durable_debate.parsing.comparison import comparison_key

        wanted = str(self.expect).strip()
        alike = [answer for answer in answers if comparison_key(answer) == comparison_key(wanted)]
        return wanted if wanted in answers else alike[0] if len(alike) == 1 else None

    def _unmet_field(self, record: DebateRecord) -> str | None:
        name, _, value = map(str.strip, str(self.expect).partition("="))
        if reason := why_field_unsettled(record, name):
            return reason
        winner = record.fields[name].winner
        return None if winner == value else f"{name} is {winner}"

    def _unmet(self, record: DebateRecord) -> str | None:
        if record.config.output_schema:
            return self._unmet_field(record)
        answer = record.answer
        if answer and self._matching_answer(choices := record.config.choices or [answer]) != answer:
            advice = (
                "" if len(choices) > 1 else ". With --choices, the seats have to use your words"
            )
            return f"the answer is “{answer}”{advice}"
        return why_unsettled(record, record.config)
