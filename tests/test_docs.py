"""The command reference is what `--help` says. To write it anew: python tests/test_docs.py"""

from pathlib import Path

import click

from durable_debate.cli.app import debate

REFERENCE = Path(__file__).parents[1] / "docs" / "commands.md"
MARK = "<!-- The rest is written by `python tests/test_docs.py`. -->\n"


def reference():
    top = click.Context(debate, info_name="debate", terminal_width=100, **debate.context_settings)
    sections = [
        f"\n## {name}\n\n```\n{command.get_help(click.Context(command, top, name))}\n```\n"
        for name, command in debate.commands.items()
    ]
    return REFERENCE.read_text().partition(MARK)[0] + MARK + "".join(sections)


def test_the_command_reference_is_current():
    assert REFERENCE.read_text() == reference()


if __name__ == "__main__":
    REFERENCE.write_text(reference())
