"""What helps a person to type a command: choices, `--help` and the shell's completion."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from durable_debate.cli import main
from durable_debate.cli.app import debate
from durable_debate.records.store import Records
from support.homes import OUTSIDE, ROOT
from support.records import record_of


@pytest.fixture
def command(home, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(arguments)
        said = capsys.readouterr()
        assert not exit.value.code, said.err
        assert not (home.path / "service").exists()
        return said

    return run


@pytest.mark.parametrize(
    ("flags", "read"),
    [
        ("--choices 1,2,3", "“1” “2” “3”"),
        ("--choices 100,200,300", "“100” “200” “300”"),
        ("--choices 10,100,1000", "“10” “100” “1000”"),
        ("--choices 200,404,other", "“200” “404” “other”"),
        ("--choices $5,$500", "“$5” “$500”"),
        ("--choices '100, 200, 300'", "“100” “200” “300”"),
        ("--choices 'a,b, c'", "“a” “b” “c”"),
        ("--choices '900, 12,500, 1,000,000'", "“900” “12,500” “1,000,000”"),
        ("""--choices '"$1,000","$2,500"'""", "“$1,000” “$2,500”"),
        ("""--choices 'yes, no, "yes, later"'""", "“yes” “no” “yes, later”"),
        ("""--choices '100,200,"none, yet"'""", "“100” “200” “none, yet”"),
        ("""--choices '5" pipe,\n6" pipe'""", '“5" pipe” “6" pipe”'),
    ],
)
def test_choices_are_shown_as_they_were_read(command, flags, read):
    said = command("Q?", "-a", "scripted", *shlex.split(flags), "--dry-run")

    assert said.err == f"choices: {read}\n"


@pytest.mark.parametrize("words", [["run", "uninstall"], ["Tabs"], ["Why?"], ["该发布吗"]])
def test_a_question_of_one_word_can_still_be_debated(command, words):
    assert "No model was called" in command(*words, "-a", "scripted", "--dry-run").out


@pytest.mark.parametrize(
    ("name", "first"),
    [("run", "--agent"), ("review", "--base"), ("fork", "--replace"), ("batch", "--output")],
)
def test_help_has_each_option_once_in_a_group_and_the_common_ones_first(command, name, first):
    groups = re.split(r"\n\n\w[\w ]*:\n", command(name, "--help").out)[1:]
    shown = [re.findall(r"^  (?:-\w, )?(--[\w-]+)", group, re.M) for group in groups]

    options = [p.opts[-1] for p in debate.commands[name].params if isinstance(p, click.Option)]
    assert sorted(flag for group in shown for flag in group) == sorted([*options, "--help"])
    assert shown[0][0] == first
    assert {"--dry-run", "--json"} < set(shown[0])
    assert max(map(len, shown)) <= 14


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("rev", ["plain,review"]),
        ("--dry", ["plain,--dry-run"]),
        ("uninstall --tier sm", ["plain,small"]),
        ("Ship? --protocol pan", ["plain,panel"]),
        ("Ship? --protocol ./my", ["file,./my"]),
        ("Ship? -a scr", ["plain,scripted"]),
        ("Ship? -f no", ["file,no"]),
        ("export last -o v", ["file,v"]),
        ("view ", ["plain,last", "plain,ab12-ship"]),
        ("review --since a", ["plain,ab12-ship"]),
        ("fork nothing --dry", ["plain,--dry-run"]),
        ("batch --cancel batch-0123456789ab --fre", ["plain,--fresh"]),
    ],
)
def test_completion_offers_words_and_does_nothing_else(home, command, monkeypatch, line, offered):
    Records(home.path).save(record_of("ab12-ship"))
    monkeypatch.setenv("_DEBATE_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"debate {line}")
    monkeypatch.setenv("COMP_CWORD", str(line.count(" ") + 1))

    said = command()

    assert (said.out.split(), said.err) == (offered, "")


def test_the_documented_line_makes_bash_complete(home):
    if not (bash := shutil.which("bash", path=OUTSIDE.get("PATH", ""))):
        pytest.skip("bash is not on PATH")
    (home.bin / "debate").symlink_to(Path(sys.executable).with_name("debate"))
    (home.bin / "env").symlink_to(shutil.which("env", path=OUTSIDE["PATH"]))
    (line,) = re.findall(r"^.*bash_source.*$", (ROOT / "docs/commands.md").read_text(), re.M)
    tab = 'COMP_WORDS=(debate wat); COMP_CWORD=1; _debate_completion debate; echo "$COMPREPLY"'

    assert subprocess.check_output([bash, "-c", f"{line}\n{tab}"], text=True) == "watch\n"
