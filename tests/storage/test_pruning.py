import json
import os
from uuid import uuid4

import pytest

from durable_debate.models.turn import Turn
from durable_debate.records.pruning import Pruning
from durable_debate.records.store import Records
from durable_debate.service.purge import purge
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store
from support.records import record_of


def test_only_texts_that_nothing_needs_are_pruned(tmp_path):
    store, records = Store(Settings({"DEBATE_HOME": str(tmp_path)})), Records(tmp_path)
    for name in ("closed", "open", "damaged", "abandoned", "uploading", "running"):
        prompt, preview, _ = map(store.texts(name).put, ("prompt", "preview", "reply"))
    turn = Turn(
        number=1,
        stage="s",
        round=0,
        title="t",
        seat="a",
        role="debater",
        agent="a",
        prompt_ref=prompt,
        text_ref=preview,
    )
    records.save(record_of("closed", turns=[turn]))
    records.save(record_of("open", status="running"))
    records.path("damaged").write_text("{")
    store.blobs.write("notes/call-with-bob.txt", "not ours")
    for file in tmp_path.glob("texts/*/*"):
        if file.parent.name != "uploading":
            os.utime(file, (0, 0))

    def left():
        return {folder: len(store.blobs.entries(folder)) for folder in store.blobs.folders()}

    def prune(**how):
        pruning = Pruning(store, records, **how)
        strays = pruning.closed_debates()
        assert sorted(strays) == ["abandoned", "running"]
        return pruning

    before = left()
    assert prune(prompts=True, dry_run=True).result.texts == 2
    assert left() == before
    prune(prompts=False, dry_run=False)
    assert left() == before | {"closed": 2}
    prune(prompts=True, dry_run=False).abandoned(["abandoned"])
    assert left() == {k: n for k, n in (before | {"closed": 1}).items() if k != "abandoned"}
    assert store.texts("closed").get(preview) == "preview"


def test_a_store_that_is_named_keeps_to_a_folder_of_its_own(tmp_path):
    (theirs := tmp_path / "cas" / ("a" * 64)).parent.mkdir()
    theirs.touch()
    store = Store(Settings({"DEBATE_STORE": str(tmp_path)}))

    store.texts("cas").put("ours")
    store.texts("cas").delete()

    assert (theirs.exists(), store.blobs.folders()) == (True, [])


LONG_IDS = pytest.mark.parametrize(
    "debate_id", ["議" * 20, "議" * 40, "x" * 183, "x" * 300], ids=lambda id: f"{len(id)} {id[0]}"
)


@LONG_IDS
@pytest.mark.parametrize("variable", ["DEBATE_HOME", "DEBATE_STORE"])
def test_the_texts_of_a_long_id_are_pruned(tmp_path, debate_id, variable):
    store = Store(Settings({variable: str(tmp_path)}))
    records = Records(tmp_path, store=store)
    records.publish(record_of(debate_id))
    for name in (debate_id, f"stray {debate_id}"):
        store.texts(name).put("reply")
    for file in tmp_path.rglob("*"):
        os.utime(file, (0, 0))

    pruning = Pruning(store, records, prompts=False, dry_run=False)
    pruning.abandoned(pruning.closed_debates())

    assert pruning.result.texts == 2


@LONG_IDS
def test_the_purge_removes_the_late_texts_and_log_entries_of_a_long_id(tmp_path, debate_id):
    settings = Settings({"DEBATE_HOME": str(tmp_path)})
    store, log = Store(settings), ServiceFolder(tmp_path).path / "worker.log"
    log.parent.mkdir()
    log.write_text("".join(json.dumps({"id": name}) + "\n" for name in (debate_id, "other")))
    for name in (debate_id, "other"):
        store.texts(name).put("late")
    Records(tmp_path).deletions.add(str(uuid4()), debate_id)

    assert purge(settings) is None

    assert (store.blobs.folders(), log.read_text()) == (["other"], '{"id": "other"}\n')


def test_a_closed_batch_keeps_its_results_after_temporal_has_forgotten_it(home):
    store = Store(Settings(home.env))
    for name in ("batch-closed", "batch-lost"):
        os.utime(home.path / "texts" / name / store.texts(name).put("results"), (0, 0))
    store.texts("batch-closed").put_batch_state("{}")

    pruning = Pruning(store, Records(home.path), prompts=False, dry_run=False)

    assert pruning.closed_debates() == ["batch-lost"]
