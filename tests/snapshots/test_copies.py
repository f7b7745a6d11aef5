"""The folder that a command agent gets."""

import asyncio

import pytest

from durable_debate.snapshots.copies import read_only_copy, remove_copies

FILES = {"a.py": "one\n", "src/b.py": "two\n"}


def texts(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def parent(tmp_path):
    yield tmp_path / "copies"
    remove_copies(tmp_path / "copies")


async def test_concurrent_turns_share_one_read_only_copy(snapshot_of, parent):
    snapshot = snapshot_of(FILES)

    async def turn():
        async with read_only_copy(snapshot, parent) as folder:
            assert texts(folder) == FILES
            assert not any(path.stat().st_mode & 0o222 for path in (folder, *folder.rglob("*")))
            return folder

    assert len({*await asyncio.gather(*(turn() for _ in range(5))), await turn()}) == 1


@pytest.mark.parametrize(
    "alter",
    [
        lambda folder: (folder / "a.py").write_text("eno\n"),
        lambda folder: (folder / "a.py").unlink(),
        lambda folder: (folder / "new").symlink_to(folder.parents[2] / "repo"),
        lambda folder: (folder / "src").chmod(0),
    ],
)
async def test_the_turn_after_an_agent_altered_it_gets_a_new_copy(snapshot_of, parent, alter):
    snapshot = snapshot_of(FILES)

    async with read_only_copy(snapshot, parent) as first:
        first.chmod(0o755)
        (first / "a.py").chmod(0o644)
        alter(first)
        async with read_only_copy(snapshot, parent) as second:
            assert texts(second) == FILES
            assert first.exists()
    async with read_only_copy(snapshot, parent) as third:
        assert (third, first.exists()) == (second, False)
    assert texts(parent.parent / "repo") == FILES


async def test_a_copy_is_removed_unless_it_is_in_use_or_kept(snapshot_of, parent):
    snapshot = snapshot_of(FILES)

    async with read_only_copy(snapshot, parent) as folder:
        remove_copies(parent)
    remove_copies(parent, keep={snapshot.hash})
    assert texts(folder) == FILES
    remove_copies(parent)
    assert not list(parent.glob("*/"))
