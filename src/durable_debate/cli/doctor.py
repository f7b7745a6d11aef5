"""`debate doctor`: which agents can be used, and what to do about those that cannot."""

from __future__ import annotations

import asyncio
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from durable_debate.cli.output import ExitCode, json_option, out, print_json
from durable_debate.reports import words
from durable_debate.reports.text import say
from durable_debate.settings import Settings

if TYPE_CHECKING:
    from durable_debate.agents.diagnosis import AgentReport
    from durable_debate.sandbox.diagnosis import SandboxReport

_NOT_CHECKED = (
    "Not checked: whether each login still works, has credit, and is served its model. "
    "`debate doctor --live` finds out, with one tiny call to each agent."
)
_EXAMPLE = """[agents.NAME]
kind = "openai"
base_url = "https://HOST/v1"
api_key_env = "NAME_OF_THE_KEYS_VARIABLE"
model = "MODEL"
"""


@click.command(short_help="Say which agents are installed and logged in.")
@click.option("--live", is_flag=True, help="Also make one tiny, paid call to each ready agent.")
@click.option("-a", "--agent", "only", multiple=True, metavar="NAME", help="Only this agent.")
@json_option
def doctor(live: bool, only: tuple[str, ...], as_json: bool) -> ExitCode:
    """Say which agents are installed and logged in, and what to do if not.

    Without --live it calls no model. With it, the exit code is 1 if a call fails.
    """
    from durable_debate.agents.diagnosis import diagnose
    from durable_debate.sandbox.diagnosis import diagnose_sandbox

    settings = Settings()
    reports, panel, notices = asyncio.run(diagnose(settings, live=live, only=only))
    sandbox = None if only else asyncio.run(diagnose_sandbox(settings, may_fetch=live))
    if as_json:
        agents = list(map(_as_data, reports))
        facts = {"default_panel": panel, "config": str(settings.config_path)}
        checked = {"agents": agents, "sandbox": sandbox and asdict(sandbox)}
        print_json({**checked, **facts, "not_checked": None if live else _NOT_CHECKED})
    else:
        for report in reports:
            _show(report, max(len(report.name) for report in reports) + 2, live)
        if sandbox:
            _show_sandbox(sandbox)
        say(out, f"\nA debate that names no agent uses: {', '.join(panel)}.")
        for notice in (*notices, *([] if live else [_NOT_CHECKED])):
            say(out, notice, "yellow")
        say(out, f"To add another API, put this in {settings.config_path}:")
        say(out, _EXAMPLE, "dim", lead="  ")
    return ExitCode.FAILED if any(r.probe and r.probe.problem for r in reports) else ExitCode.OK


def _as_data(report: AgentReport) -> dict[str, object]:
    who = {"name": report.name, "kind": report.kind, "ready": report.ready}
    return {**who, **asdict(report.check), "live": report.probe and asdict(report.probe)}


def _show(report: AgentReport, width: int, live: bool) -> None:
    check, probe = report.check, report.probe
    facts = ["ready", check.version, check.logged_in and "has a login"]
    if check.installed is False:
        facts.append("fetched on first use")
    state = check.problem or ", ".join(map(str, filter(None, facts)))
    if probe:
        cost = f"{probe.tokens} tokens, cost {words.dollars(probe.cost_usd)}"
        state = probe.problem or f"{probe.model or 'it'} answered in {probe.seconds} s, {cost}"
    lead = f"{'✓' if report.ready else '✗'} {report.name:{width}}"
    say(out, state, "green" if report.ready else "red", lead=lead, hang=" " * len(lead))
    routed = check.task_queue and f"Its turns go to the worker on task queue {check.task_queue}."
    skipped = live and check.ready and not probe
    uncalled = f"Not called. To call it: debate doctor --live -a {report.name}" if skipped else ""
    for advice in filter(None, [check.remedy, *check.notices, routed, uncalled]):
        say(out, advice, lead=" " * len(lead))


def _show_sandbox(report: SandboxReport) -> None:
    if report.works is None:
        mark, state, colour = "?", "not tried, since bubblewrap is fetched on first use", "yellow"
        state += ". `debate doctor --live` fetches and tries it."
    elif report.works:
        mark, state, colour = "✓", "works here", "green"
    else:
        mark, state, colour = "✗", report.problem or "", "red"
    say(out, "")
    say(out, f"Sandbox for --run-code: {state}", colour, lead=f"{mark} ", hang="  ")
    if report.task_queue:
        say(out, f"Commands go to the worker on task queue {report.task_queue}.", lead="  ")
