"""A repair is paired with the turn that it names."""

from durable_debate.models.calls import calls_of
from durable_debate.models.turn import Turn


def turn(number, seat="a", stage="check", **fields):
    usual = {"round": 1, "title": "check", "role": "debater", "agent": "x"}
    return Turn(number=number, seat=seat, stage=stage, **usual | fields)


def numbers(turns):
    return [[each.number for each in call] for call in calls_of(turns)]


def test_a_repair_goes_with_the_turn_that_it_names_and_not_with_the_last():
    assert numbers([turn(1), turn(2), turn(3, stage="repair", repair_of=1)]) == [[1, 3], [2]]


def test_a_released_repair_goes_with_the_last_turn_of_its_seat_on_the_same_chunk():
    turns = [turn(1), turn(2), turn(3, chunk_index=1), turn(4, "b"), turn(5, stage="repair")]

    assert numbers(turns) == [[1], [2, 5], [3], [4]]
    assert calls_of(turns)[1][1].repair_of == 2


def test_a_repair_whose_turn_is_lost_is_left_out():
    turns = [turn(2), turn(3, stage="repair", repair_of=1), turn(4, "b", "repair")]

    assert numbers(turns) == [[2]]
