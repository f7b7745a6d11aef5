"""Every reader gets every turn once, whenever it comes and whatever happens in between."""

import asyncio
import re
import signal
import socket

import httpx
import uvicorn
from hypothesis import given
from hypothesis import strategies as st

from durable_debate import DebateClient
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.events import Finished, InFlight, RateLimited, Speaking, StageStarted
from durable_debate.web.access import Access
from durable_debate.web.app import create_app
from durable_debate.web.event_cursor import PATTERN, EventCursor
from durable_debate.web.feed import Feeds
from durable_debate.web.live import LiveView
from durable_debate.web.stream import Reader
from support.homes import PATIENCE, says, until
from support.records import record_of
from support.servers import Server, events_in, of_type, read_until, turns_in

LATER = "2030-01-01T00:00:00+00:00"
# The first seat finishes last, so the live order of the turns is not that of the record.
OUT_OF_ORDER = {
    "a/opening/*": {"gate": "first", "text": says("no")},
    "*/rebuttal/*": {"gate": "second", "text": says("yes")},
    "*": says("yes"),
}


def numbers(events):
    return [turn["number"] for turn in turns_in(events)]


async def test_fifty_readers_see_the_same_turns_and_share_one_poll(server):
    watches = []

    class Counting(DebateClient):
        def watch(self, debate_id):
            watches.append(debate_id)
            return super().watch(debate_id)

    path, script = server.debate(OUT_OF_ORDER)
    listener = socket.create_server(("127.0.0.1", 0))
    ours = uvicorn.Server(
        uvicorn.Config(create_app(Counting, Access()), log_config=None, ws="none")
    )
    serving = asyncio.create_task(ours.serve([listener]))
    url, all_joined = f"http://127.0.0.1:{listener.getsockname()[1]}", asyncio.Barrier(51)

    async def read(http):
        async with http.stream("GET", f"{url}{path}/events") as response:
            lines = response.aiter_lines()
            first = await anext(lines)
            await all_joined.wait()
            return turns_in(list(events_in([first, *[line async for line in lines]])))

    async with httpx.AsyncClient(timeout=PATIENCE, trust_env=False) as http:
        readers = asyncio.gather(*(read(http) for _ in range(50)))
        await asyncio.wait_for(all_joined.wait(), PATIENCE)
        script.open_gate("first")
        script.open_gate("second")
        seen = await readers
    ours.should_exit = True
    await serving

    assert seen == [seen[0]] * 50
    assert sorted(turn["number"] for turn in seen[0]) == [1, 2, 3, 4, 5, 6]
    assert len(watches) == 1


def test_restarting_serve_in_mid_debate_loses_and_repeats_nothing(web_home):
    with Server(web_home) as server:
        path, script = server.debate(OUT_OF_ORDER)
        before = read_until(server.events(path), lambda read: len(turns_in(read)) == 2)
        server.stop(signal.SIGKILL)
        script.open_gate("first")
        until(lambda: script.calls(round=1), "the debate to go on by itself")

        server.start()
        events = server.events(path, after=before[-1].id)
        during = read_until(events, lambda read: read[-1].type == "stage.started")
        assert server.stop(signal.SIGINT) == 130  # An open stream does not hold it up.
        script.open_gate("second")

        server.start()
        server.closed(path)
        after = list(server.events(path, after=during[-1].id))
        from_the_record = list(server.events(path, after=before[-1].id))
        again = server.http.get(f"{path}/events", headers={"Last-Event-ID": after[-1].id})

    assert (sorted(numbers(before)), numbers(during), numbers(after)) == ([2, 3], [1], [4, 5, 6])
    assert numbers(from_the_record) == [1, 4, 5, 6]
    stages = of_type([*before, *during, *after], "stage.started")
    assert [stage.title for stage in stages] == ["opening", "round 1"]
    assert after[-1].type == "debate.completed"
    assert again.status_code == 204
    assert len(script.calls()) == 6


def test_the_text_of_a_failed_call_arrives_and_is_withdrawn(server):
    calls = [
        {"early": "A false start", "gate": "fail", "stderr": "overloaded", "exit": 1},
        {"early": "On reflection", "gate": "finish", "text": says("yes", "")},
    ]
    path, script = server.debate({"a/*": calls, "*": says("yes")})
    events = server.events(path)

    def until_a_has_written(text):
        return read_until(events, lambda read: getattr(read[-1], "text", "") == text)

    first = until_a_has_written("A false start")[-1]
    script.open_gate("fail")
    between = until_a_has_written("On reflection")
    script.open_gate("finish")
    rest = list(events)

    assert (first.type, first.seat, first.stage) == ("turn.speaking", "a", "opening")
    (retry,) = of_type([*between, *rest], "turn.retrying")
    assert retry in between
    assert (retry.number, retry.seat) == (first.number, "a")
    assert "overloaded" in retry.message
    assert "false start" not in str(rest)


def test_the_judges_scores_are_told(server):
    steps = {"*/judging/*": {"rate": {"by a": 9, "": 4}}, "*": says("yes", "Written by {seat}.")}
    path, _ = server.debate(steps, seats="ab", protocol="panel")

    events = list(server.events(path))

    judged = {turn["number"]: turn["scores"] for turn in turns_in(events) if turn["scores"]}
    assert judged
    assert {event.number: event.scores for event in of_type(events, "scores.given")} == judged


def test_a_failed_debate_ends_its_stream_with_the_cause(server):
    path, _ = server.debate({"*": {"stderr": "no such flag", "exit": 2}})

    last = list(server.events(path))[-1]

    assert last.type == "debate.failed"
    assert "no such flag" in last.error_message


def test_an_id_that_is_not_ours_is_refused(server):
    response = server.http.get("/debates/any/events", headers={"Last-Event-ID": "tf1-9999999"})

    assert response.status_code == 422
    assert response.json()["detail"].startswith("Last-Event-ID: send the `id` of an event")


@given(st.sets(st.tuples(st.sampled_from(["turn.finished", "stage.started"]), st.integers(0, 40))))
def test_an_id_holds_exactly_what_was_delivered(delivered):
    bookmark = EventCursor()
    for event in delivered:
        bookmark.add(*event)

    assert re.fullmatch(PATTERN, str(bookmark))
    read = EventCursor(str(bookmark))
    everything = [(kind, n) for kind in ("turn.finished", "stage.started") for n in range(50)]
    assert {event for event in everything if read.has(*event)} == delivered


def writing(text, attempts=1):
    attempt_stats = AttemptStats(attempts=attempts)
    turn = Speaking(
        number=1, seat="a", stage="opening", state="writing", text=text, attempt_stats=attempt_stats
    )
    return InFlight(work=[turn])


async def told(*events):
    async def watch():
        for event in events:
            if isinstance(event, Exception):
                raise event
            yield event

    return [event.type async for event in Reader().read(watch())]


async def test_text_is_withdrawn_after_a_workers_death_and_before_a_rate_limits_wait():
    limited = RateLimited(seat="a", message="429", until=LATER)

    late = writing("Two, and", 2)  # A heartbeat can be older than the log.

    assert await told(writing("One"), writing("Two", 2), limited, late, writing("Three", 3)) == [
        *("turn.speaking", "turn.retrying", "turn.speaking"),
        *("turn.retrying", "turn.waiting", "turn.speaking"),
    ]


def test_the_page_shows_a_rate_limit_until_that_seat_writes_again():
    live, (turn,) = LiveView("/source"), writing("On").work

    def shown(event):
        return "".join(patch.html for patch in live.patches(event))

    assert "Waiting until" in shown(RateLimited(seat="a", message="429", until=LATER))
    assert 'id="status"' not in shown(turn.copy_with(seat="b", number=2))
    assert 'id="status"' in shown(turn)


async def test_a_refusal_ends_a_debate_and_a_stopped_service_does_not():
    assert await told(BadInputError("gemini is not installed")) == ["debate.failed"]
    assert await told(DebateError("the local service was stopped")) == ["stream.interrupted"]


class Talkative:
    """A client whose debate writes a great deal, and then waits."""

    def __init__(self):
        self.may_end, self.polling = asyncio.Event(), False

    async def watch(self, debate_id):
        self.polling = True
        try:
            for count in range(1, 1001):
                yield writing(str(count))
                await asyncio.sleep(0)
            yield StageStarted(stage="rebuttal", round=1, title="round 1")
            await self.may_end.wait()
            yield Finished(record=record_of(debate_id))
        finally:
            self.polling = False


async def test_a_slow_reader_holds_up_nobody_and_has_nothing_queued_for_it():
    client = Talkative()
    feeds = Feeds(lambda: client)
    slow = feeds.watch("d")
    await anext(slow)

    client.may_end.set()
    quick = [event async for event in feeds.watch("d")]

    assert quick[-1].type == "debate.finished"
    assert [event.type async for event in slow] == ["stage.started", "debate.finished"]


async def test_the_poll_ends_with_its_last_reader():
    client = Talkative()
    feeds = Feeds(lambda: client)
    readers = [feeds.watch("d"), feeds.watch("d")]
    for reader in readers * 2:
        await anext(reader)

    polling = []
    for reader in readers:
        await reader.aclose()
        await asyncio.sleep(0.01)
        polling.append(client.polling)

    assert polling == [True, False]
