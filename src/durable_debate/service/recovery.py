"""Lets the local service go on after its database was damaged or deleted."""

from contextlib import suppress

from durable_debate.models.errors import DebateError
from durable_debate.records.store import Records
from durable_debate.service.database import Database
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store


def recover(settings: Settings, damage: str | None = None) -> None:
    """Sets a damaged database aside, closes the debates that it held, and leaves a notice.

    No server may have it open. `damage`: a fault that only the server could see. It blocks.
    """
    store = Store(settings)
    records, folder = Records(settings.home, store=store), ServiceFolder(settings.home)
    database = Database(folder.path)
    if damage := damage or database.damage():
        cause = f"The local Temporal database was damaged ({damage})."
    elif folder.had_database() and not database.path.exists():
        cause = "The local Temporal database was deleted."
    elif database.path.exists() and folder.read().codec_port and not folder.key.exists():
        cause = damage = f"The key of the local Temporal database, {folder.key}, was deleted."
    else:
        return
    lost = records.still_open()
    for summary in lost:
        with suppress(DebateError):
            records.close_lost(records.load(summary.debate_id), cause, store)
    aside = database.set_aside()
    folder.mark_database(exists=False)
    kept = f"It is set aside in {aside}, until a debate is next deleted." if damage else ""
    notice = [cause, kept, "Records are not affected."]
    if lost:
        notice[-1] = (
            f"Open debates that closed as failed: {len(lost):,}. `debate list` shows them, and "
            "`debate fork ID` goes on from their finished turns."
        )
    folder.leave_notice(" ".join(filter(None, notice)))
