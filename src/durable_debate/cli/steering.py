"""The commands that act on a debate while it runs."""

import click

from durable_debate.cli.debating import TakesAnyText
from durable_debate.cli.options import warn
from durable_debate.cli.output import id_argument, json_option, print_result
from durable_debate.cli.progress import with_client


@click.command(cls=TakesAnyText, short_help="Put evidence or a challenge into the next round.")
@id_argument
@click.argument("text")
@click.option("--to", metavar="SEAT", help="Show it only to this seat, and the moderator.")
@json_option
def say(debate_id: str, text: str, to: str | None, as_json: bool) -> None:
    """Put evidence or a challenge into the next round, and the record. With -, read stdin."""
    if text == "-":
        from durable_debate.attachments import text_of

        text = text_of("-", warn).strip()
    _report(debate_id, with_client(lambda client: client.say(debate_id, text, to=to)), as_json)


@click.command(short_help="Pause a debate before its next phase.")
@id_argument
@json_option
def pause(debate_id: str, as_json: bool) -> None:
    """Let the calls in flight finish, and begin no phase until `resume`."""
    _report(debate_id, with_client(lambda client: client.pause(debate_id)), as_json)


@click.command()
@id_argument
@json_option
def resume(debate_id: str, as_json: bool) -> None:
    """End a pause or a review."""
    _report(debate_id, with_client(lambda client: client.resume(debate_id)), as_json)


@click.command()
@id_argument
@json_option
def cancel(debate_id: str, as_json: bool) -> None:
    """Stop a debate and its agents. Finished turns are kept."""
    record = with_client(lambda client: client.cancel(debate_id))
    kept = sum(turn.success for turn in record.turns)
    text = f"Cancelled {record.debate_id}. Finished turns kept: {kept}."
    if record.status != "cancelled":
        text = f"{record.debate_id} had already {record.status}."
    print_result(as_json, record.model_dump(mode="json"), text)


def _report(debate_id: str, message: str, as_json: bool) -> None:
    print_result(as_json, {"debate_id": debate_id, "message": message}, message)
