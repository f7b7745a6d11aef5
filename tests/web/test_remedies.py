"""Messages that were written for the command, as the other surfaces give them."""

import pytest

from durable_debate.agents.errors import model_remedy
from durable_debate.models.errors import ClosedDebateError
from durable_debate.records.store import UnknownDebateError
from durable_debate.reports.remedies import reword


@pytest.mark.parametrize(
    ("message", "page", "http", "mcp"),
    [
        (model_remedy("codex"), "by ticking codex", '"codex:MODEL" in `agents`', "`moderator`"),
        (ClosedDebateError.named("x"), "“Go on”", "`POST /debates/x/fork`", "start_debate"),
        (UnknownDebateError.named("x"), "“Past debates”", "`GET /debates`", "list_debates"),
        ("your last `say`. A fork would be.", "if you go on", "A fork would", "A fork would"),
        ("Raise --max-tokens.", "“Tokens for a reply”", "`max_tokens`", "`max_tokens`"),
    ],
)
def test_a_remedy_names_what_its_reader_sees(message, page, http, mcp):
    for surface, expected in {"page": page, "http": http, "mcp": mcp}.items():
        reworded = reword(str(message), surface)

        assert expected in reworded
        assert not any(flag in reworded for flag in ("--", " -a", "`debate "))


def test_an_agents_own_flags_are_left_alone():
    message = "It said: unknown option --reasoning, and '--timeout' too"

    assert reword(message, "page") == message


def test_a_request_for_material_names_no_flag_on_the_page():
    message = "Put it in the description (--description), or attach a file (-f)."

    assert reword(message, "page") == "Put it in “Background”, or attach a file."
