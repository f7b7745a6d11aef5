"""Protocols that users write."""

import asyncio
import tomllib

import pytest
from temporalio.client import WorkflowFailureError

from durable_debate import DebateClient, DebateConfig
from durable_debate.protocols import catalog
from durable_debate.settings import Settings
from support.homes import says, until

SPEAK = '[[stages]]\nkind = "speak"\nname = "opening"\ninstruction = "Speak."\n'


def instructed(template):
    return SPEAK.replace('"Speak."', f"'{template}'")


@pytest.mark.parametrize(
    ("text", "key", "fix"),
    [
        ("", "stages", "is required"),
        (SPEAK + "word = [1, 2]", "stages.0.word", "Did you mean 'words'?"),
        (SPEAK + "words = [9, 2]", "stages.0", "Swap the two"),
        (SPEAK + 'command = ["ls"]', "stages.0.command", "unknown key"),
        (SPEAK + 'of = "drafts"', "stages.0", "no use for `of`"),
        (SPEAK + "speakers = [1]", "stages.0", "Set `seats.sides`"),
        (SPEAK + 'parts = [{ label = "why", ask = "x" }]', "stages.0.parts.0.label", "in capitals"),
        (
            SPEAK.replace("speak", "talk"),
            "stages.0.kind",
            "'speak', 'rounds', 'ballot', 'conclude', 'find', 'check' or 'prove'",
        ),
        (SPEAK.replace("speak", "conclude"), "stages.0", "Put a speak stage before it"),
        ("[seats]\nsides = true\n" + SPEAK, "stages", "add a conclude stage"),
        ('[defaults]\nagents = ["x"]\n' + SPEAK, "defaults.agents", "unknown key"),
        (instructed("{{ rond }}"), "stages.0.instruction", "Did you mean 'round'?"),
        (instructed("{% if small %}"), "stages.0.instruction", "endif"),
        (instructed("{{ seat + 1 }}"), "stages.0.instruction", "cannot be filled in"),
        (instructed('{% include "notes.txt" %}'), "stages.0.instruction", "may only insert"),
        (instructed("{{ seat + 1 if round == 7 }}"), "stages.0.instruction", "cannot be filled in"),
        (instructed("{{ seat.__class__ }}"), "stages.0.instruction", "may only insert"),
        (instructed("{{ 9 ** 9 ** 9 }}"), "stages.0.instruction", "may only insert"),
    ],
)
def test_a_fault_names_the_file_the_key_and_the_fix(tmp_path, text, key, fix):
    (file := tmp_path / "mine.toml").write_text(text)

    with pytest.raises(ValueError, match=f"mine.toml: {key}") as raised:
        catalog.read(file)

    assert fix in str(raised.value)


@pytest.mark.parametrize("depth", [150, 5_000])
def test_deep_nesting_is_refused(tmp_path, depth):
    templates = [
        "{%if 1%}" * depth + "x" + "{%endif%}" * depth,
        "{{ " + "[" * depth + "]" * depth + " }}",
        "{{ round" + "+round" * 2 * depth + " }}",
    ]
    tables = [
        "x = " + "[" * depth + "]" * depth,
        "x = " + "{ x = " * depth + "1" + " }" * depth,
        "[defaults.output_schema" + ".x" * depth + "]",
    ]
    for text in (*map(instructed, templates), *(SPEAK + table for table in tables)):
        (file := tmp_path / "mine.toml").write_text(text)
        with pytest.raises(ValueError, match=r"mine.toml.*(nested too deeply|unknown key|at most)"):
            catalog.read(file)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = instructed("Parlez, à vous.").replace("\n", "\r\n")
    (file := tmp_path / "mine.toml").write_bytes(text.encode(encoding))

    assert catalog.read(file).stages[0].instruction == "Parlez, à vous."


def test_what_is_shown_is_ready_to_copy(home):
    names = [entry["name"] for entry in home.json("protocols")]
    copy = home.debate("protocols", "duel").out + home.debate("perspectives", "care ethics").out
    (home.user / "duel.toml").write_text(copy)

    assert {"rounds", "classic", "panel", "parliament", "council", "duel"} <= set(names)
    mine = catalog.read(home.user / "duel.toml")
    assert mine.stages == catalog.resolve("duel").stages
    assert mine.perspectives["care_ethics"] == catalog.perspectives()["care_ethics"]
    assert "Known: " in home.debate("protocols", "dual", code=2).err


def test_a_file_in_the_config_is_found_from_the_configs_folder(home):
    (home.path / "mine.toml").write_text(SPEAK)
    home.configure('[defaults]\nprotocol = "mine.toml"\n')

    assert Settings().complete(DebateConfig(topic="Q?")).protocol.name == "mine"


async def test_a_running_debate_keeps_its_protocol_and_evaluates_nobodys_text(
    shared_home, tmp_path
):
    second = instructed("Again, {{ seat }}.").replace("opening", "again")
    (file := tmp_path / "mine.toml").write_text(SPEAK + second)
    script = shared_home.script({"*": {"gate": "go", "text": says("yes", "{{ 6 + 1 }} {% if %}")}})
    config = DebateConfig(
        topic="{{ 5 + 1 }}?", protocol=str(file), agents=script.seats(["{{ 4 + 1 }}", "b"])
    )
    running = asyncio.create_task(DebateClient().run(config))
    await asyncio.to_thread(until, script.calls, "the opening")

    file.write_text("changed")
    script.open_gate("go")

    assert (await running).decided_by == "voting"
    (call,) = script.calls(stage="again", seat="{{ 4 + 1 }}")
    assert all(f"{{{{ {n} + 1 }}}}" in call.prompt for n in (4, 5, 6))


async def test_a_worker_reads_no_file_and_checks_a_protocol_that_it_is_sent(temporal, tmp_path):
    (file := tmp_path / "mine.toml").write_text(SPEAK)
    cases = {
        "never by a worker": str(file),
        "protocol.stages.0.instruction": tomllib.loads(instructed("{{ x }}")),
    }

    for number, (message, protocol) in enumerate(cases.items()):
        input = {"topic": "Q?", "protocol": protocol, "agents": ["scripted"]}
        with pytest.raises(WorkflowFailureError) as raised:
            await temporal.execute_workflow(
                "Debate", input, id=f"{tmp_path.name}{number}", task_queue="debates"
            )
        assert message in raised.value.cause.message


async def test_a_template_that_fails_only_for_one_seat_is_not_retried_for_ever(debate):
    protocol = tomllib.loads(instructed('{{ seat + 1 if seat == "c" else "Speak." }}'))
    record, _ = await debate({"*": says("yes")}, protocol=protocol)

    assert "TypeError" in record.turns[2].error_message


@pytest.mark.parametrize("name", catalog.built_in_files())
def test_a_built_in_protocol_passes_the_checks_of_any_file(name):
    assert catalog.read(catalog.file_of(name)) == catalog.resolve(name)
