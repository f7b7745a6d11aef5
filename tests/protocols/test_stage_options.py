"""How a reply is read follows from its stage's options, whatever the stage is called."""

import pytest

from durable_debate.models.attempts import AttemptStats
from durable_debate.models.plan import Seat
from durable_debate.models.protocol import Stage
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.parsing.turn import read_reply

SEAT = Seat(name="a", agent="x", temperature=0, max_tokens=9, timeout_seconds=9)
THEIRS, OURS = "Es ist teuer.", "Es ist sicher."


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"name": "answer", "rebuts": True}, True),
        ({"name": "answer"}, False),
        ({"name": "rebuttal"}, True),
        ({"name": "rebuttal", "rebuts": False}, False),
    ],
)
def test_a_stage_rebuts_if_it_says_so_and_else_by_its_name(keys, expected):
    assert Stage(kind="rounds", instruction="", **keys).is_rebuttal is expected


@pytest.mark.parametrize(
    ("keys", "arguments"),
    [
        ({"stage": "answer", "rebuts": True}, [OURS]),
        ({"stage": "rebuttal", "rebuts": False}, [THEIRS, OURS]),
        ({"stage": "rebuttal"}, [OURS]),  # As version 0.2.0 scheduled it.
    ],
)
def test_the_opening_of_a_rebuttal_is_no_key_argument(keys, arguments):
    usual = {"round": 1, "title": "", "rounds": 1, "resolution": "voting", "expects": "speech"}
    request = TurnRequest(debate_id="d", seat=SEAT, question={}, instruction="", **usual | keys)

    turn = read_reply(request, Turn.of(request, AttemptStats()), f"{THEIRS}\n\n{OURS}")

    assert turn.arguments == arguments
