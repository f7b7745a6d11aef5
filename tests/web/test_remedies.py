"""Messages that were written for the command, as the other surfaces give them."""

import ast
import re
from pathlib import Path

import pytest

import durable_debate
from durable_debate import DebateConfig
from durable_debate.agents.errors import AgentError, OutOfTokensError, model_remedy
from durable_debate.models.errors import BadInputError, ClosedDebateError
from durable_debate.models.messages import coded, in_field, load_phrases
from durable_debate.planning.draft import check_material
from durable_debate.protocols import catalog
from durable_debate.records.store import UnknownDebateError
from durable_debate.reports.remedies import LABELS, reword

UNSEEN = coded("unseen_remark", "No agent was shown your last `say`. A fork would show it to them.")
SOURCE = Path(durable_debate.__file__).parent
FOR_THE_COMMAND_ONLY = (
    "batch/",
    "cli/",
    "evaluation/",
    "models/released_wording.py",
    "snapshots/git_command.py",
)


@pytest.mark.parametrize(
    ("message", "page", "http", "mcp"),
    [
        (model_remedy("codex"), "by ticking codex", '"codex:MODEL" in `agents`', "`moderator`"),
        (ClosedDebateError.named("x"), "“Go on”", "`POST /debates/x/fork`", "fork_debate"),
        (UnknownDebateError.named("x"), "“Past debates”", "`GET /debates`", "list_debates"),
        (UNSEEN, "if you go on", "A fork would", "A fork would"),
        (OutOfTokensError().remedy, "“Tokens for a reply”", "`max_tokens`", "`max_tokens`"),
        (in_field("agents.0", "is required"), "Agents: is", "agents.0: is", "agents.0: is"),
        (in_field("quorum", "is too high"), "quorum: is", "quorum: is", "quorum: is"),
    ],
)
def test_a_remedy_names_what_its_reader_sees(message, page, http, mcp):
    for surface, expected in {"page": page, "http": http, "mcp": mcp}.items():
        reworded = reword(str(message), surface)

        assert expected in reworded
        assert not any(flag in reworded for flag in ("--", " -a", "`debate "))


def test_an_agents_own_flags_are_left_alone():
    said = "unknown option --reasoning, and '--timeout' too. Try --tier or `debate list`"
    message = AgentError("permanent", "failed", said=said).message("codex", "seat a")

    assert reword(message, "page") == f"codex failed (seat a). It said: {said}"


def test_a_request_for_material_names_no_flag_on_the_page():
    protocol = catalog.resolve("rounds").copy_with(needs_material="It needs a plan.")
    with pytest.raises(BadInputError) as refusal:
        check_material(DebateConfig(topic="Ship it?"), protocol)

    assert reword(str(refusal.value), "page").endswith("Put it in “Background”, or attach a file.")


@pytest.mark.parametrize("code", ["of_a_later_version", "cancel"])
def test_a_phrase_that_this_version_cannot_word_keeps_its_text(code):
    message = load_phrases("Stop it.", [{"start": 0, "end": 4, "code": code, "parameters": {}}])

    assert reword(message, "http") == "Stop it."


def uncoded_flags(path):
    """Yields the texts of a file that name one of our flags outside `coded` and docstrings."""
    flags = re.compile(rf"(?<![\w-])--({'|'.join(LABELS).replace('_', '-')})(?![\w-])")
    pending = [ast.parse(path.read_text("utf-8"))]
    while pending:
        match node := pending.pop():
            case ast.Expr(ast.Constant()) | ast.Call(ast.Name("coded")):
                continue
            case ast.Constant(str(text)) if " " in text and flags.search(text):
                yield text
        pending += ast.iter_child_nodes(node)


def test_no_message_that_can_reach_another_surface_has_a_flag_without_a_code():
    files = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}

    assert not [
        f"{name}: {text}"
        for name, path in files.items()
        if not name.startswith(FOR_THE_COMMAND_ONLY)
        for text in uncoded_flags(path)
    ]
