"""Freezing a folder, and reading it from the store."""

import json
import os
import random
import shutil
import subprocess

import pytest

from durable_debate.models.errors import BadInputError
from durable_debate.models.stored_text import ref_of
from durable_debate.snapshots import freeze as freezing
from durable_debate.snapshots.claims import claim_name
from durable_debate.snapshots.freeze import freeze
from durable_debate.snapshots.packs import SNAPSHOT_PREFIX, object_key
from durable_debate.snapshots.snapshot import Snapshot, SnapshotError
from durable_debate.storage.blobs import Folder
from durable_debate.storage.names import id_of

GIT = shutil.which("git")
KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "A" * 64


def many_files():
    chance = random.Random(0)
    return {f"d{n % 9}/f{n}.txt": chance.randbytes(5_000).hex() for n in range(1_000)}


def stored(blobs):
    return {entry.name: entry.size for entry in blobs.entries(SNAPSHOT_PREFIX)}


def test_the_store_alone_gives_every_text_back(write, blobs):
    files = {"a.py": "é = 1\n", "empty": "", "dir/日本 語.md": "😀\n", **many_files()}
    summary = freeze(folder := write(files), blobs).snapshot
    shutil.rmtree(folder)

    snapshot = Snapshot(blobs, summary.hash)

    assert dict(snapshot) == files
    assert (summary.files, summary.bytes) == (len(files), len("".join(files.values()).encode()))
    assert snapshot.objects | {claim_name(summary.hash)} == set(stored(blobs))
    assert len(snapshot.objects) < 60
    assert all(ref_of(blobs.read(object_key(name))) == name for name in snapshot.objects)
    assert id_of(SNAPSHOT_PREFIX) is None


def test_a_folder_of_empty_files_is_a_snapshot(snapshot_of):
    assert dict(snapshot_of({"__init__.py": ""})) == {"__init__.py": ""}


@pytest.mark.parametrize(
    "change", [{"d0/f0.txt": b"edited"}, {"d0/f0.txt": None}, {"a/new.txt": b"x" * 20_000}]
)
def test_a_second_freeze_stores_only_what_changed(write, blobs, change):
    freeze(folder := write(many_files()), blobs)
    before = stored(blobs)

    freeze(folder, blobs, overlay=change)

    assert 4 <= len(stored(blobs).keys() - before.keys()) <= 6


def test_what_is_left_out_is_named_with_its_reason(write, blobs):
    names = "a.py a.log build/b.py gen/c.py .env .git/config .ssh/config"
    folder = write({name: name for name in names.split()})
    write({".gitignore": "*.log\nbuild/", "logo.png": b"\x89PNG\0\0\0\r" * 9, "deploy.txt": KEY})
    write({"two\nlines": "x", "../outside.txt": "x"})
    links = {"out": "../outside.txt", "env": ".env", "log": "a.log", "key": "deploy.txt"}
    for name, target in {**links, "same.py": "a.py", "up": ".", "loop": "loop"}.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")

    result = freeze(folder, blobs, exclude=["gen"])

    snapshot = Snapshot(blobs, result.snapshot.hash)
    assert list(snapshot) == [".gitignore", "a.py", "same.py"]
    assert snapshot["same.py"] == "a.py"
    reasons = {
        "ignored": "a.log build",
        "--exclude": "gen",
        "secrets": ".env .ssh deploy.txt key",
        "version control": ".git",
        "binary": "logo.png",
        "outside": "out",
        "left out": "env log loop up",
        "cannot be read": "pipe",
        "name": r"'two\nlines'",
    }
    for word, paths in reasons.items():
        assert [path for path, why in result.left_out.items() if word in why] == paths.split()
    assert freeze(folder, None, exclude=["gen"]) == result


@pytest.mark.parametrize(
    "rules",
    ["[z-a]", "foo\\", "!", "*a" * 30 + "b", "\n".join(f"*x{n}*y*.o{n}" for n in range(5_000))],
    ids=lambda rules: rules[:9],
)
def test_odd_ignore_rules_do_not_stop_the_others(write, rules):
    folder = write({".gitignore": f"{rules}\n日本*/", "日本語/a": "x", "a" * 100: "x"})

    assert list(freeze(folder, None).left_out) == ["日本語"]


def test_an_exclusion_that_is_no_glob_is_refused(write):
    with pytest.raises(BadInputError, match="--exclude takes a glob"):
        freeze(write({"a": "x"}), None, ["[z-a]"])


@pytest.mark.parametrize("encoding", [None, "cp1251"])
def test_a_utf8_file_with_a_stray_byte_is_read_as_utf8(write, blobs, encoding):
    frozen = freeze(write({"a.txt": "Zoë ".encode() + b"\x92"}), blobs, encoding=encoding)

    assert Snapshot(blobs, frozen.snapshot.hash)["a.txt"] == "Zoë \ufffd"


def test_a_guessed_encoding_is_told_and_a_named_one_is_used(write, blobs):
    folder = write({"a.txt": "Привет, как дела? Пишем документ".encode("cp1251"), "b.txt": "é"})

    guessed, named = freeze(folder, blobs), freeze(folder, blobs, encoding="cp1251")

    assert [notice[:18] for notice in guessed.notices] == ["a.txt is not UTF-8"]
    assert (named.snapshot, named.notices) == (guessed.snapshot, [])


def test_an_overlay_replaces_files_and_passes_the_filters(write, blobs):
    folder = write({"a.py": "old", "gone.py": "x", "was_folder/b": "x", "was_file": "x"})
    given = {"a.py": b"new\r\n", "gone.py": None, "was_folder": b"1", "was_file/c": b"2"}
    refused = {".env": b"x", ".git/config": b"x", "../up": b"x", "k": KEY.encode(), "x.lock": b"x"}

    result = freeze(folder, blobs, ["*.lock"], given | refused)

    texts = dict(Snapshot(blobs, result.snapshot.hash))
    assert texts == {"a.py": "new\n", "was_folder": "1", "was_file/c": "2"}
    assert len(result.left_out) == len(refused)


@pytest.mark.skipif(not GIT, reason="needs git")
def test_the_commit_is_read_without_git(write, tmp_path, monkeypatch):
    folder = write({"src/a.py": "x"})
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*words):
        command = [GIT, "-c", "user.name=A", "-c", "user.email=a@example.com", *words]
        return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()

    monkeypatch.setenv("PATH", "")
    git("init", "-q")
    assert freeze(folder, None).snapshot.commit is None
    git("add", ".")
    git("commit", "-qm", "First")
    commit = git("rev-parse", "HEAD")
    assert freeze(folder / "src", None).snapshot.commit == commit
    git("worktree", "add", "-q", "../linked")
    git("pack-refs", "--all")
    write({".git/info/exclude": "mine", "../linked/mine": "x"})
    assert freeze(tmp_path / "linked", None).snapshot == freeze(folder, None).snapshot
    git("checkout", "-q", "--detach")
    assert freeze(folder, None).snapshot.commit == commit


@pytest.mark.parametrize("limit", ["MAX_SNAPSHOT_FILES", "MAX_SNAPSHOT_BYTES"])
def test_too_much_is_refused_before_anything_is_stored(write, blobs, monkeypatch, limit):
    monkeypatch.setattr(freezing, limit, 2)

    with pytest.raises(BadInputError, match=r"--exclude. The largest parts: data"):
        freeze(write({"a": "x", "data/b": "xx", "data/c": "xx"}), blobs)
    assert not stored(blobs)


def test_a_folder_with_nothing_to_read_is_refused(write):
    with pytest.raises(BadInputError, match="holds no text"):
        freeze(folder := write({".env": "x"}), None)
    with pytest.raises(BadInputError, match="is not a folder"):
        freeze(folder / "missing", None)


def test_a_store_that_fails_gets_no_root(write):
    class Full(Folder):
        def write(self, key, text, *, sync=True):
            assert "snapshot_format" not in text
            raise OSError("full")

    with pytest.raises(OSError, match="full"):
        freeze(folder := write({"a": "x"}), Full(folder / "store"))


def test_a_missing_or_damaged_object_is_an_error_unless_it_is_cached(snapshot_of, blobs, tmp_path):
    snapshot, cache = snapshot_of({"a": "text"}), Folder(tmp_path / "cache")
    assert Snapshot(blobs, snapshot.hash, cache)["a"] == "text"

    blobs.write(object_key(ref_of("text")), "test")
    with pytest.raises(SnapshotError, match="damaged"):
        snapshot["a"]
    blobs.remove_folder(SNAPSHOT_PREFIX)
    with pytest.raises(SnapshotError, match="not in the store"):
        snapshot["a"]
    assert Snapshot(blobs, snapshot.hash, cache)["a"] == "text"


@pytest.mark.parametrize(
    ("pack", "path"), [(ref_of("x"), "../a"), (ref_of("x"), "/a"), ("../other/record.json", "a")]
)
def test_a_snapshot_that_a_client_made_up_cannot_lead_outside(blobs, pack, path):
    index = json.dumps([[pack, [[path, 1]]]])
    root = json.dumps({"snapshot_format": 1, "indexes": [ref_of(index)]})
    for text in ("x", index, root):
        blobs.write(object_key(ref_of(text)), text)

    with pytest.raises(SnapshotError, match=r"outside|SHA-256"):
        dict(Snapshot(blobs, ref_of(root)))
