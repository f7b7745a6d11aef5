import pytest

from durable_debate.snapshots.freeze import freeze
from durable_debate.snapshots.snapshot import Snapshot
from durable_debate.storage.blobs import Folder


@pytest.fixture
def blobs(tmp_path):
    return Folder(tmp_path / "store")


@pytest.fixture
def write(tmp_path):
    """Writes files into a folder, and returns the folder."""

    def write(files, folder="repo"):
        for name, content in files.items():
            (path := tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / folder

    return write


@pytest.fixture
def snapshot_of(write, blobs):
    return lambda files, folder="repo": Snapshot(
        blobs, freeze(write(files, folder), blobs).snapshot.hash
    )
