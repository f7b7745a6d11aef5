"""Properties of the readers of the CLIs' output."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.cli.claude import Claude
from durable_debate.agents.cli.codex import Codex
from durable_debate.agents.cli.gemini import Gemini
from durable_debate.agents.errors import AgentError
from durable_debate.models.prompt import Prompt
from durable_debate.system.processes import Exit

CALL = Call("d", "a", "opening", 0, Prompt(system="S", user="U"), "m", 0.7, 100)
USAGE = {"input_tokens": 12, "output_tokens": 7}
EVENTS = {
    Claude: lambda pieces: [
        *({"type": "stream_event", "event": {"delta": {"text": piece}}} for piece in pieces),
        {"type": "result", "is_error": False, "result": "".join(pieces), "usage": USAGE},
    ],
    Gemini: lambda pieces: [
        *({"type": "message", "role": "assistant", "content": piece} for piece in pieces),
        {"type": "result", "status": "success", "stats": USAGE},
    ],
    Codex: lambda pieces: [
        {"type": "item.completed", "item": {"type": "agent_message", "text": "".join(pieces)}},
        {"type": "turn.completed", "usage": USAGE},
    ],
}
PIECES = st.lists(st.text() | st.sampled_from(['{"type": "result"}\n', "\u2028", "😀"]), max_size=5)
NOISE = st.text().filter(lambda line: "{" not in line) | st.sampled_from(
    ['{"type": "new"}', "{", "{}"]
)
WORDS = st.sampled_from(
    "type result usage stats item event delta text error message status success "  # noqa: SIM905
    "input_tokens output_tokens total_cost_usd modelUsage api_error_status is_error".split()
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


def read(cli, chunks):
    reader = cli.reader(CALL, Reply())
    for chunk in chunks:
        reader.feed(chunk)
    reader.ended(Exit(0, ""))
    return reader


@pytest.mark.parametrize("cli", EVENTS)
@given(pieces=PIECES, data=st.data())
def test_a_reply_is_read_whole_through_any_noise_however_the_pipe_cuts_it(cli, pieces, data):
    events = [json.dumps(event, ensure_ascii=False) for event in EVENTS[cli](pieces)]
    output = "\n".join(line for event in events for line in (data.draw(NOISE), event)).encode()
    size = data.draw(st.integers(1, 200))

    reader = read(cli, [output[at : at + size] for at in range(0, len(output), size)])

    assert (reader.finished, reader.error, reader.reply.text) == (True, None, "".join(pieces))
    assert (reader.reply.input_tokens, reader.reply.output_tokens) == (12, 7)


@pytest.mark.parametrize("cli", EVENTS)
@given(pieces=PIECES, data=st.data())
def test_output_that_breaks_off_never_passes_for_a_reply(cli, pieces, data):
    output = "\n".join(map(json.dumps, EVENTS[cli](pieces))).encode()

    assert not read(cli, [output[: data.draw(st.integers(0, len(output) - 1))]]).finished


def test_the_reply_is_that_of_the_model_to_which_claude_switched():
    events = [
        {"type": "message_start", "message": {"model": "claude-opus-5-6", "usage": USAGE}},
        {"delta": {"text": "I cannot"}},
        {"delta": {"stop_reason": "refusal"}},
        {"type": "message_start", "message": {"model": "claude-opus-5", "usage": USAGE}},
    ]
    events = [{"type": "stream_event", "event": event} for event in events] + EVENTS[Claude](["Hi"])

    reply = read(Claude, [json.dumps(event).encode() + b"\n" for event in events]).reply

    assert (reply.text, reply.model, reply.input_tokens) == ("Hi", "claude-opus-5", 24)
    assert "switched from claude-opus-5-6 to claude-opus-5 " in reply.notices[0]


@pytest.mark.parametrize("cli", EVENTS)
@given(changes=st.dictionaries(WORDS, VALUES, max_size=3), count=VALUES)
def test_events_of_any_shape_leave_a_text_and_counts_that_can_be_added_up(cli, changes, count):
    *events, last = EVENTS[cli](["Hello"])
    counts = {key: USAGE | {"input_tokens": count} for key in ("usage", "stats")}
    lines = [json.dumps(event).encode() + b"\n" for event in (*events, last | counts | changes)]

    with suppress(AgentError):
        reply = read(cli, lines).reply
        assert isinstance(reply.text, str)
        assert all(
            n is None or isinstance(n, int) for n in (reply.input_tokens, reply.output_tokens)
        )
