"""Reviews with --run-code: scripted seats, and a real sandbox."""

import asyncio
import json

import psutil
import pytest

from durable_debate.models.errors import BadInputError
from durable_debate.service.state import ServiceFolder
from support.homes import process_of, until
from support.reviewing import checks, finding, ids_in

pytestmark = pytest.mark.usefixtures("bubblewrap")

GOOD, BAD = "half() { echo $(($1 / 2)); }", "half() { echo $(($1 / 3)); }"
TEST = {"t.sh": '. ./half.sh\necho "half of 6 is $(half 6)"\n[ "$(half 6)" = 3 ]\n'}
BUG = finding("half.sh", BAD, "It divides by three", fix=GOOD)


@pytest.fixture
def repo(repo):
    repo.commit({"half.sh": f"{GOOD}\n", "other.sh": "x=1\n"})
    repo.git("checkout", "-qb", "work")
    repo.commit({"half.sh": f"{BAD}\n"})
    return repo


def proofs(call, command="sh t.sh", files=TEST):
    return {"proofs": [{"id": id, "files": files, "command": command} for id in ids_in(call)]}


def seats(*raised, prove=proofs, check=None):
    """The first seat raises the findings."""

    def reply(call):
        if call.stage == "find" and call.seat == "correctness":
            return {"findings": list(raised)}
        if '{"proofs"' in call.prompt:
            return prove(call)
        return check(call) if check and call.stage == "check" else None

    return reply


def refuting(call):
    return checks(call, "refute", path="other.sh", quote="x=1")


def stages(review):
    return [call.stage for call in review.calls]


async def test_a_reproduced_finding_comes_first_and_no_decoy_is_reproduced(reviews):
    commands = {"F1": "false", "F2": "true", "F3": "nonesuch", "F4": "sh t.sh", "F5": "sh t.sh"}
    decoys = [finding("half.sh", BAD, f"Decoy {n}", "critical", fix=GOOD) for n in range(3)]
    wrong_fix = finding("half.sh", BAD, "With a wrong fix", "low", fix=BAD.replace("3", "4"))

    review = await reviews(
        seats(*decoys, BUG, wrong_fix, prove=lambda call: proofs(call, commands[ids_in(call)[0]])),
        "--run-code",
    )

    found = review.record.findings
    assert [(f.id, f.proof.status, f.proof.fix_works) for f in found] == [
        ("F4", "reproduced", True),
        ("F5", "reproduced", False),
        ("F1", "inconclusive", None),
        ("F2", "not_reproduced", None),
        ("F3", "inconclusive", None),
    ]
    assert (found[0].proof.files, found[0].proof.command) == (TEST, "sh t.sh")
    assert {(run.side, run.exit_code, run.output) for run in found[1].proof.runs} == {
        ("change", 1, "half of 6 is 2\n"),
        ("fix", 1, "half of 6 is 1\n"),
        ("base", 0, "half of 6 is 3\n"),
    }
    assert all(each.stands for each in found)
    assert (review.code, review.gaps) == (4, [])
    assert "Reproduced by a test: 2." in review.record.headline


async def test_without_the_flag_no_test_is_asked_for(reviews):
    review = await reviews(seats(BUG))

    assert "prove" not in stages(review)
    assert review.record.findings[0].proof is None


async def test_another_seat_writes_the_test_if_a_call_fails_and_that_is_no_gap(reviews):
    def prove(call):
        if call.seat == "correctness":
            return RuntimeError("logged out")
        return proofs(call) if call.stage == "repair" else proofs(call, files={"/t.sh": ""})

    review = await reviews(seats(BUG, prove=prove), "--run-code")

    proof = review.record.findings[0].proof
    assert (proof.status, proof.seat, review.gaps) == ("reproduced", "safety", [])


async def test_a_finding_stands_if_no_test_is_written(reviews):
    review = await reviews(seats(BUG, prove=lambda call: {"proofs": []}), "--run-code")

    proof = review.record.findings[0].proof
    assert (proof.status, proof.runs, review.code) == ("inconclusive", [], 4)
    assert proof.reason == "There is no test: correctness wrote none."


async def test_a_test_that_does_not_fit_the_repository_or_the_question_is_repaired(reviews):
    first_tries = {
        "F1": lambda call: proofs(call, files={"half.sh/t.sh": ""}),
        "F2": lambda call: proofs(call, files=TEST | {"half.sh": GOOD}),
        "F3": lambda call: {"proofs": [{"id": "F9", "command": "true"}]},
        "F4": lambda call: {"proofs": proofs(call)["proofs"] + proofs(call, "true")["proofs"]},
    }

    def prove(call):
        if call.stage == "repair":  # A copy of the code under review must not undo the fix.
            return proofs(call, files=TEST | {"half.sh": f"{BAD}\n"})
        return first_tries[ids_in(call)[0]](call)

    raised = [BUG | {"title": f"Fault {id}"} for id in first_tries]
    review = await reviews(seats(*raised, prove=prove), "--run-code")

    assert [(f.proof.fix_works, f.proof.files) for f in review.record.findings] == [
        (True, TEST)
    ] * 4


async def test_a_file_that_the_snapshot_lacks_reproduces_nothing(reviews, repo):
    repo.commit({"half.sh": f"{GOOD}\nwc -c < logo.png || exit\n", "logo.png": b"\x89PNG\0\1\2"})

    review = await reviews(seats(finding("half.sh", "wc -c < logo.png || exit")), "--run-code")

    assert "the sandbox lacks the changed file logo.png" in review.record.findings[0].proof.reason


async def test_a_finding_in_a_new_file_is_not_fixed_while_its_test_fails(reviews, repo):
    repo.git("mv", "half.sh", "moved.sh")
    repo.git("branch", "-f", "main", repo.commit({"moved.sh": "z=3\n"}))
    repo.commit({"half.sh": f"{BAD}\n"})
    first = await reviews(seats(BUG), "--run-code")
    repo.commit({"half.sh": BAD.replace("3", "5") + "\n"})

    second = await reviews(seats(check=lambda c: checks(c, "fixed")), "--run-code", *first.since)

    proof = second.record.findings[0].proof
    assert (second.code, proof.status, proof.was_reproduced) == (4, "inconclusive", True)
    assert proof.runs[0].output == "half of 6 is 1\n"


async def test_argument_in_a_later_review_only_disputes_a_reproduced_finding(reviews, repo):
    first = await reviews(seats(BUG), "--run-code")
    same = await reviews(seats(check=refuting), "--run-code", *first.since)
    repo.commit({"half.sh": f"{BAD}\n# A comment.\n"})
    without_runs = await reviews(seats(check=refuting), *first.since)

    for review, is_outdated in ((same, False), (without_runs, True)):
        (found,) = review.record.findings
        assert (found.status, found.proof.is_outdated, review.code) == ("disputed", is_outdated, 4)
        assert "prove" not in stages(review)


async def test_a_finding_is_not_fixed_while_its_test_still_reproduces_it(reviews, repo):
    first = await reviews(seats(BUG), "--run-code")
    believing = seats(check=lambda call: checks(call, "fixed"))

    repo.commit({"half.sh": BAD.replace("3", "5") + "\n"})
    second = await reviews(believing, "--run-code", *first.since)
    repo.commit({"half.sh": f"{GOOD} # Mended.\n"})
    third = await reviews(believing, "--run-code", *second.since)

    proof = second.record.findings[0].proof
    assert (second.code, proof.is_outdated) == (4, False)
    assert proof.runs[0].output == "half of 6 is 1\n"
    assert (third.code, third.record.fixed[0].proof.status) == (0, "not_reproduced")
    assert "prove" not in stages(second) + stages(third)


async def test_a_fork_pays_for_no_test_again_and_its_rounds_refute_no_proof(reviews):
    def check(call):
        return refuting(call) if call.seat == "safety" or call.round > 1 else None

    first = await reviews(seats(BUG, check=check), "--run-code")
    fork = await reviews.fork(first, rounds=1)

    (found,) = fork.record.findings
    assert (len(found.refuters), found.status, found.is_reproduced) == (3, "disputed", True)
    assert set(stages(fork)) == {"check"}


async def test_a_budget_that_leaves_no_room_for_the_tests_is_a_gap(reviews):
    lows = [finding("half.sh", BAD, f"Fault {n}", "low") for n in range(3)]
    whole = await reviews(seats(*lows))

    budget = f"--budget-tokens={whole.record.total_tokens + 1_500}"
    review = await reviews(seats(*lows), "--run-code", budget)

    assert (review.code, review.gaps) == (3, [("stage", None)])
    assert review.record.findings[-1].proof.reason == "No test was written: the budget ran out."


async def test_a_given_diff_needs_a_repository_that_has_it_applied(reviews, repo):
    diff = repo.git("diff", "main") + "\n"
    with pytest.raises(BadInputError, match="needs a repository"):
        await reviews(seats(BUG), "--run-code", diff=diff)
    with_repo = ("--run-code", f"--repo={repo.path}")

    applied = await reviews(seats(BUG | {"fix": None}), *with_repo, diff=diff)
    repo.git("checkout", "-q", "main")
    with pytest.raises(BadInputError, match=r"half\.sh is not as the diff leaves it"):
        await reviews(seats(BUG), *with_repo, diff=diff)

    assert {run.side for run in applied.record.findings[0].proof.runs} == {"change", "base"}
    assert applied.record.findings[0].is_reproduced


async def test_a_fork_in_which_the_test_is_lost_does_not_refute_its_finding(reviews):
    def check(call):
        return refuting(call) if call.seat == "safety" or call.round > 1 else None

    first = await reviews(seats(BUG, check=check), "--run-code")
    reviews.seats = seats(check=check, prove=lambda call: {"proofs": []})
    fork = await reviews.fork(first, rounds=1, replace={"correctness": "another"})

    (found,) = fork.record.findings
    assert (found.proof.status, found.status, fork.code) == ("inconclusive", "disputed", 4)


async def test_a_review_that_is_cancelled_during_a_run_keeps_its_findings(reviews):
    slow = seats(BUG, prove=lambda call: proofs(call, "sleep 611"))
    running = asyncio.create_task(reviews(slow, "--run-code"))
    pid = await asyncio.to_thread(until, lambda: process_of(psutil.Process(), "sleep", "611"), "it")

    await reviews._env.debates.cancel((await reviews._env.debates.list())[0].debate_id)

    record = (await running).record
    assert (record.status, record.findings[0].stands) == ("cancelled", True)
    assert not psutil.pid_exists(pid)


async def test_a_deadline_that_passes_during_a_run_is_a_gap(reviews):
    slow = seats(BUG | {"severity": "low"}, prove=lambda call: proofs(call, "sleep 611"))

    review = await reviews(slow, "--run-code", "--deadline=12s")

    assert (review.code, review.gaps) == (3, [("stage", None)])
    assert "deadline" in review.record.findings[0].proof.reason


async def test_a_killed_worker_repeats_no_finished_call_or_run(repo, home):
    home.env["PATH"] = repo.env["PATH"]
    # Each run prints a word of its own, and the second side takes long enough to be killed in.
    command = "cat /proc/sys/kernel/random/uuid; sh t.sh && sleep 1.25"
    script = home.script(
        {
            "correctness/find/*": json.dumps({"findings": [BUG]}),
            "*/find/*": '{"findings": []}',
            "*/check/*": '{"checks": []}',
            "*/prove/*": json.dumps({"proofs": [{"id": "F1", "files": TEST, "command": command}]}),
        }
    )
    flags = ("--run-code", "--detach", f"--agent={script.agent}")
    debate_id = home.debate("review", *flags, cwd=repo.path).out.strip()
    worker = psutil.Process(until(lambda: ServiceFolder(home.path).read().pids.worker, "a worker"))

    run_in_flight = until(lambda: process_of(worker, "sleep", "1.25"), "a run with the fix")
    handle = (await home.temporal()).get_workflow_handle(debate_id)
    worker.kill()
    record = home.json("watch", debate_id)

    proof = record["findings"][0]["proof"]
    assert (proof["status"], len({run["output"] for run in proof["runs"]})) == ("reproduced", 10)
    assert script.keys() == sorted(set(script.keys()))
    assert not psutil.pid_exists(run_in_flight)
    events = [event async for event in handle.fetch_history_events()]
    runs = {
        event.event_id
        for event in events
        if event.activity_task_scheduled_event_attributes.activity_type.name == "run_debate_script"
    }
    starts = [event.activity_task_started_event_attributes for event in events]
    attempts = [start.attempt for start in starts if start.scheduled_event_id in runs]
    assert attempts[:2] == [1, 1]
    assert (len(attempts), max(attempts) > 1) == (10, True)


async def test_a_standby_writes_the_test(reviews):
    def prove(call):
        return RuntimeError("down") if call.agent == "first" else proofs(call)

    review = await reviews(
        seats(BUG, prove=prove), "--run-code", "-a", "first", "--standby", "spare"
    )

    assert (review.gaps, review.record.findings[0].proof.status) == ([], "reproduced")
    assert (review.calls[-1].agent, review.calls[-1].seat) == ("spare", "correctness")
