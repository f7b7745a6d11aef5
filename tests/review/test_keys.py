"""The keys in a change, and the files that git ignores."""

import base64
from typing import get_args

import pytest

from durable_debate import DebateConfig
from durable_debate.attachments import read_attachments
from durable_debate.reports.export import Format, document
from durable_debate.snapshots.freeze import freeze
from durable_debate.testing import scripted_debates
from support.made_up_keys import leaked, made_up_keys, settings_with_keys
from support.reviewing import finding, quiet, read_change

KEYS = made_up_keys()
TEXT, SECRETS = settings_with_keys()


@pytest.mark.parametrize("given", [False, True])
async def test_added_and_removed_keys_reach_no_seat_and_no_export(reviews, repo, given):
    def seats(call):
        found = finding("settings.py", 'value = "[masked:github-pat]"', "Is hard-coded")
        return {"findings": [found]} if call.stage == "find" else None

    old, old_secrets = settings_with_keys(seed=1)
    repo.commit({"settings.py": old})
    repo.write({"settings.py": TEXT})

    review = await reviews(seats, diff=repo.git("diff") + "\n" if given else None)

    exports = "".join(
        document(review.record, format) for format in {*get_args(Format)} - {"decision"}
    )
    assert not leaked(SECRETS + old_secrets, review.sent + exports)
    assert {(f.title, f.start_line, f.verified) for f in review.record.findings} == {
        ("Is hard-coded", 5, True),
        ("Adds a key (anthropic-api-key)", 2, True),
    }
    assert (review.code, review.gaps) == (4, [])


async def test_shown_keys_are_still_a_finding(reviews, repo):
    repo.commit({"README": "x\n"})
    repo.write({"settings.py": TEXT})

    review = await reviews(quiet, "--show-keys")

    assert (leaked(SECRETS, review.calls[0].prompt), review.code) == (list(SECRETS), 4)


@pytest.mark.parametrize("kind", KEYS)
def test_only_a_new_key_of_a_certain_kind_is_a_finding(repo, kind):
    line, secret = KEYS[kind]
    repo.commit({"moved.py": f"{line}\nfirst()\n", "gone.py": f"{line}\n"})
    repo.write({"moved.py": f"first()\n{line} \n", "gone.py": "pass\n", "new.py": f"{line}\n"})

    change = read_change(repo.path)

    assert not leaked([secret], change.diff)
    assert [c.path for c in change.secrets] == ([] if kind in ("jwt", "address") else ["new.py"])


def test_a_removed_value_is_masked_by_what_stands_outside_its_hunk(repo):
    secret = "kind: Secret\nstringData:\n" + "".join(f"  k{n}: value\n" for n in range(9))
    encoded = base64.b64encode(b"\x80" * 12).decode()
    repo.commit({"db.yaml": f"{secret}  url: hidden words\n  raw: {encoded}\n"})
    repo.write({"db.yaml": secret})

    diff = read_change(repo.path).diff

    assert "-  url: [masked:kubernetes-secret]\n-  raw: [masked:kubernetes-secret]\n" in diff


@pytest.mark.parametrize("raw", [False, True])
async def test_the_review_protocol_screens_an_attached_diff(temporal, repo, raw):
    repo.commit({"README": "x\n"})
    repo.commit({".env": "OTHER=hidden\n", "settings.py": TEXT})
    files = [{"name": "stdin", "text": repo.git("diff", "HEAD~") + "\n"}]
    config = {"topic": "Safe?", "protocol": "review", "files": files}

    async with scripted_debates(quiet, client=temporal) as env:
        if raw:
            queue = env.task_queue
            await env.client.execute_workflow("Debate", config, id=queue, task_queue=queue)
        record = await (env.debates.get(queue) if raw else env.debates.run(DebateConfig(**config)))

    assert not leaked([*SECRETS, "hidden"], repr(env.calls) + record.model_dump_json())
    assert sorted(f.path for f in record.findings if f.stands) == [".env", "settings.py"]
    assert [gap.path for gap in record.gaps] == [".env"]


@pytest.mark.parametrize("inside", ["", "app"])
def test_what_git_ignores_is_left_out(repo, tmp_path, monkeypatch, inside):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "config/git").mkdir(parents=True)
    (tmp_path / "config/git/ignore").write_text("*.mine\n")
    repo.git("config", "core.ignoreCase", "true")
    repo.write({".gitignore": "private/\n", ".git/info/exclude": "notes.txt\n"})
    repo.write(dict.fromkeys(["app/Private/a.txt", "app/b.mine", "app/NOTES.txt"], "hidden"))
    repo.write({"app/:(odd) *.py": "shown"})

    frozen = freeze(repo.path / inside, None)
    attached = read_attachments([str(repo.path / inside)], pytest.fail)

    assert list(frozen.left_out.values()).count("is ignored by git") == 3
    assert {file.text for file in attached} - {"private/\n"} == {"shown"}
    assert freeze(repo.path / "app/Private", None).snapshot.files == 1


def test_a_long_name_in_a_hunks_heading_is_no_key(repo):
    name = "test_a_seat_that_drops_out_of_a_long_change_leaves_its_later_parts_as_a_gap"
    repo.commit({"t.py": (old := f"def {name}():\n" + "    a = 1\n" * 9)})
    repo.write({"t.py": f"{old}    b = 2\n"})

    assert f"@@ def {name}" in read_change(repo.path).diff
