import os

from durable_debate.models.turn import Turn
from durable_debate.settings import Settings
from durable_debate.store.pruning import prune
from durable_debate.store.records import Records
from durable_debate.store.texts import Store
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
    store.blobs.write("holidays/photo.txt", "not ours")
    for file in tmp_path.glob("texts/*/*"):
        if file.parent.name != "uploading":
            os.utime(file, (0, 0))

    def left():
        return {folder: len(store.blobs.entries(folder)) for folder in store.blobs.folders()}

    before = left()
    assert prune(store, records, {"running"}, prompts=True, dry_run=True).texts == 5
    assert left() == before
    prune(store, records, None, prompts=False, dry_run=False)
    assert left() == before | {"closed": 2}
    prune(store, records, {"running"}, prompts=True, dry_run=False)
    assert left() == {k: n for k, n in (before | {"closed": 1}).items() if k != "abandoned"}
    assert store.texts("closed").get(preview) == "preview"
