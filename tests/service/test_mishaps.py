"""A full disk, a damaged record, and a download that broke off."""

import asyncio
import errno
import resource
import shutil
from unittest import mock

import pytest

from durable_debate import DebateClient, DebateConfig
from durable_debate.models.errors import DebateError
from durable_debate.records.store import Records
from durable_debate.service.dev_server import TEMPORAL
from support.homes import says
from support.records import ended, record_of

YES_NO = ("--choices", "yes,no")


async def test_nothing_is_begun_on_a_full_disk(home):
    script = home.script({})
    full = shutil.disk_usage(home.path)._replace(free=4_096)

    with (
        mock.patch("shutil.disk_usage", return_value=full),
        pytest.raises(DebateError, match="is full"),
    ):
        await DebateClient().start(DebateConfig(topic="Q?", agents=script.seats()))
    assert not (home.path / "service").exists()


def test_a_record_that_does_not_fit_on_the_disk_leaves_the_one_before_whole(tmp_path):
    records, limits = Records(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    records.save(before := record_of("a", status="running"))

    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"a\.json") as raised:
            records.save(record_of("a", final_position="x" * 11_000_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert raised.value.errno == errno.EFBIG
    assert records.load("a") == before
    assert [file.name for file in (tmp_path / "debates").iterdir()] == ["a.json"]


async def test_a_reply_that_cannot_be_stored_is_held_until_it_can(begin, shared_home):
    debate_id, script = await begin(
        {"*": {"gate": "go", "text": says("yes")}}, choices=["yes", "no"]
    )
    await script.reached(3)
    texts = shared_home.path / "texts" / debate_id
    texts.rename(aside := texts.with_name(f"{debate_id}-aside"))
    texts.touch()

    script.open_gate("go")
    async for event in DebateClient().watch(debate_id):
        if obstacles := [
            w.obstacle for w in getattr(event, "work", ()) if getattr(w, "obstacle", None)
        ]:
            break
    texts.unlink()
    await asyncio.to_thread(shutil.copytree, aside, texts, dirs_exist_ok=True)

    assert "texts cannot be used" in obstacles[0]
    assert ((await ended(debate_id)).outcome, len(script.calls())) == ("consensus", 3)


def test_a_damaged_record_is_named_and_harms_no_other(home):
    Records(home.path).save(record_of("good"))
    (home.path / "debates" / "bad.json").write_text('{"debate_id": "bad", "tur')

    listing = home.debate("list")

    assert "good" in listing.out
    assert "bad.json is damaged" in listing.err
    assert "bad.json is damaged" in home.debate("view", "bad", code=1).err
    assert home.json("view", "last")["debate_id"] == "good"


async def test_a_download_that_broke_off_is_never_run_and_is_begun_anew(tmp_path):
    async def break_off(records, prefix, **options):
        assert not prefix.exists(), "the remains of the last try are still there"
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin" / "temporal").write_text("half")
        raise ConnectionResetError("connection reset")

    with (
        mock.patch("rattler.solve", mock.AsyncMock(return_value=[])),
        mock.patch("rattler.install", break_off),
    ):
        for _ in range(2):
            with pytest.raises(
                DebateError, match=r"could not fetch temporal.*connection reset.*try again"
            ):
                await TEMPORAL.get(None, {}, tmp_path, lambda progress: None)

    assert TEMPORAL.find(None, {}, tmp_path) is None
