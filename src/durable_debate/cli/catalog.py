"""The commands that list protocols and perspectives, and show one ready to copy."""

import json
from pathlib import Path

import click

from durable_debate.cli.output import err, json_option, out, print_json
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.protocols import catalog
from durable_debate.reports.text import say
from durable_debate.reports.words import escape_controls
from durable_debate.system.files import read_text


@click.command(short_help="List the protocols, or show one.")
@click.argument("name", required=False, metavar="[NAME|FILE.toml]")
@json_option
def protocols(name: str | None, as_json: bool) -> None:
    """List the protocols, or print one as a file to copy. Given a file, this checks it."""
    if name is None:
        _print_list(catalog.descriptions(), as_json)
        return
    path = Path(name) if catalog.is_a_file(name) else catalog.file_of(name)
    protocol = catalog.read(path)
    if catalog.is_a_file(name):
        say(err, f"{name} is a valid protocol.", "green")
    if as_json:
        print_json(protocol.explicit_fields())
    else:
        click.echo(escape_controls(read_text(path)).encode(), nl=False)


@click.command(short_help="List the perspectives and frameworks, or show one.")
@click.argument("name", required=False)
@json_option
def perspectives(name: str | None, as_json: bool) -> None:
    """List the perspectives and frameworks, or print one as a table for a protocol file."""
    known = catalog.perspectives()
    if name is None:
        _print_list({name: entry.description for name, entry in known.items()}, as_json)
        return
    if (key := catalog.normalize_perspective(name)) not in known:
        raise BadInputError(unknown("perspective", name, known))
    fields = known[key].explicit_fields()
    if as_json:
        print_json(fields)
    else:
        lines = [f"{field} = {json.dumps(value)}" for field, value in fields.items()]
        click.echo("\n".join([f"[perspectives.{key}]", *lines]))


def _print_list(descriptions: dict[str, str], as_json: bool) -> None:
    if as_json:
        print_json([{"name": name, "description": text} for name, text in descriptions.items()])
        return
    width = max(map(len, descriptions)) + 2
    for name, text in descriptions.items():
        say(out, text, lead=f"{name:{width}}", hang=" " * width)
