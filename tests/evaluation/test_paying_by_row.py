"""A batch pays once for a row, whatever else happens to its file."""

import asyncio
import json
import re
from collections import Counter

import pytest

from support.histories import opened_history
from support.homes import says, until
from support.quizzes import CONFIG, Quiz, column
from support.releases import Release
from support.workbooks import workbook


def write(quiz, *names):
    lines = [f"name={quiz.tag}-{name} says={str(name).split()[0]}" for name in names]
    (quiz.home.user / quiz.file).write_text("\n".join(["question", *lines]))


def to_pay(quiz, *flags):
    return quiz.home.json("batch", quiz.file, "--dry-run", *flags)["to_pay"]


def test_a_triage_of_forty_tickets_is_edited_in_two_rows_for_the_price_of_two(quiz):
    tickets = [[f"T-{n}", f"name={quiz.tag}-{n} says={n}"] for n in range(1, 41)]
    file = quiz.home.user / "tickets.xlsx"

    def triage(*flags):
        file.write_bytes(workbook(Tickets=[["Ticket", "Question"], *tickets]))
        return quiz.home.debate("batch", file.name, "--concurrency", "8", *flags, timeout=900)

    assert "Paid now: 80 calls" in triage().err
    tickets[4][1] += "0"
    tickets[29][1] += "0"
    tickets.reverse()
    assert "Rows to pay for: 2\n" in triage("--dry-run").out
    done = triage("--json")

    assert sorted(quiz.calls()[80:]) == [5, 5, 30, 30]
    assert "40 completed. Paid now: 4 calls" in done.err
    answers = [(row["Ticket"], row["answer"]) for row in json.loads(done.out)["rows"]]
    assert answers == [(name, text.rpartition("=")[2]) for name, text in tickets]


def test_equal_rows_share_a_debate_and_a_deleted_or_discarded_one_stays_gone(quiz):
    write(quiz, 1, 2, 1)
    rows, _ = quiz.batch()
    assert (column(rows, "row"), column(rows, "answer")) == (["1", "2", "3"], ["1", "2", "1"])
    assert Counter(quiz.calls()) == {1: 2, 2: 2}
    assert (to_pay(quiz), to_pay(quiz, "--rounds", "1"), to_pay(quiz, "--fresh")) == (0, 2, 2)

    quiz.home.debate("delete", rows[1]["debate_id"])
    assert "Paid now: 2 calls" in quiz.batch()[1]
    assert Counter(quiz.calls()) == {1: 2, 2: 4}

    write(quiz, 2, 1)
    quiz.batch("--fresh", "--limit", "1")
    assert Counter(quiz.calls()) == {1: 2, 2: 6}
    assert to_pay(quiz) == 1


def test_a_failed_row_of_an_edited_file_waits_for_retry(quiz):
    failing = f"1 needs={quiz.tag}credit"
    write(quiz, failing)
    quiz.batch(code=1)
    quiz.open("credit")
    write(quiz, 2, failing)

    assert column(quiz.batch(code=1)[0], "status") == ["completed", "failed"]
    assert column(quiz.batch("--retry")[0], "status") == ["completed", "completed"]
    assert Counter(quiz.calls()) == {1: 4, 2: 2}


def test_an_edited_file_waits_for_the_batch_that_is_still_on_its_rows(quiz):
    waiting = f"1 gate={quiz.tag}g"
    write(quiz, waiting, 2)
    first, batch_id = quiz.start("--concurrency", "1")
    until(quiz.calls, "the first row")
    first.kill()
    first.communicate()

    write(quiz, 3, 2, waiting)
    second, _ = quiz.start()
    assert any(f"Waiting for {batch_id}" in line for line in iter(second.stderr.readline, ""))
    quiz.open("g")
    second.communicate()

    assert (second.returncode, Counter(quiz.calls())) == (0, {1: 2, 2: 2, 3: 2})


@pytest.mark.parametrize("flags", [(), ("--choices", "1,2,3", "--budget-tokens", "900000")])
def test_a_batch_without_a_manifest_is_not_paid_again_even_after_an_edit(home, tmp_path, flags):
    home.configure(CONFIG)
    quiz = Quiz(home)
    released = Release(tmp_path / "release", "0.1.0").installed_in(home)
    write(quiz, 1, 2)
    released.debate("batch", quiz.file, *flags)
    released.debate("down")
    assert to_pay(quiz, *flags) == 0

    write(quiz, 3, 2, 1)
    assert (to_pay(quiz, *flags), to_pay(quiz, *flags, "--rounds", "1")) == (1, 3)
    assert not home.json("status")["running"]
    assert column(quiz.batch(*flags)[0], "answer") == ["3", "2", "1"]
    assert Counter(quiz.calls()) == {1: 2, 2: 2, 3: 2}


def test_material_reaches_every_row_by_reference_and_is_part_of_what_a_row_is(quiz):
    home, script = quiz.home, quiz.home.script({"*": says("yes")})
    (folder := home.user / quiz.tag).mkdir()
    (folder / "policy.txt").write_text("Refunds take a week.\n" * 1_000 + "The last rule.")
    (folder / "skip.log").write_text("Left out.")
    (folder / "q.csv").write_text("question,gold\nRefund?,unseen-gold\nShip?,unseen-gold\n")
    command = ["batch", f"{quiz.tag}/q.csv", "-a", script.agent, "--debaters", "2"]
    command += ["-f", quiz.tag, "--repo", quiz.tag, "--exclude", "*.log"]

    told = home.debate(*command, "-o", f"{quiz.tag}/out.csv").err

    assert "can read 1 file," in told
    prompts = [call.prompt for call in script.calls()]
    assert len(prompts) == 4
    assert all("The last rule." in text for text in prompts)
    assert not any("unseen-gold" in text or "Left out." in text for text in prompts)

    async def inputs(batch_id):
        temporal = await home.temporal()
        history = await opened_history(temporal, batch_id)
        return b"".join(event.SerializeToString() for event in history.events)

    sent = asyncio.run(inputs(re.search(r"batch-\w+", told)[0]))
    assert b"Refunds take" not in sent
    assert str(home.user).encode() not in sent
    again = [*command, "-o", f"{quiz.tag}/out.csv", "--dry-run"]
    assert "Rows to pay for: 0" in home.debate(*again).out
    (folder / "policy.txt").write_text("No refunds.")
    assert "Rows to pay for: 2" in home.debate(*again).out
