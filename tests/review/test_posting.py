"""What the real `gh` reads from a pull request, and writes on it. The reviews are made up."""

import os
import random
import re
import time
import uuid
from contextlib import suppress
from unittest import mock

import pytest

from durable_debate.cli.output import ExitCode
from durable_debate.cli.pull_request import with_lost_findings
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.review import Check, Claim
from durable_debate.models.review_scope import ReviewPlan
from durable_debate.review.github.dismiss_commands import DismissCommands
from durable_debate.review.github.gh import Gh
from durable_debate.review.github.markers import Marker
from durable_debate.review.github.posted_review import PostedReview
from durable_debate.review.github.posting import Posting
from durable_debate.review.github.pull_request import PullRequest
from durable_debate.review.github.scratch_clone import base_ref, scratch_clone
from durable_debate.review.github.state import ReviewState
from durable_debate.review.github.summary_notes import GateResult
from durable_debate.review.planning.since.dismissals import ids_and_reason
from durable_debate.review.rules.findings import Findings
from durable_debate.snapshots.git_command import Git
from support.loopback_github import ACTIONS, HOST, NUMBER, REPOSITORY, RefusalError
from support.made_up_keys import made_up_keys
from support.pull_requests import checkout, push
from support.records import record_of

LINES = [f"total = pay({n})" for n in range(1, 61)]
OUTAGE = RefusalError(502, "Server Error")
NEW_SUMMARY, NEW_REVIEW = "^POST .*/comments ", "^POST .*/reviews "


def claim(line=1, **fields):
    usual = {"title": f"Pays {line} twice", "severity": "high", "path": "pay.py", "seat": "a"}
    place = {"start_line": line, "end_line": line, "quote": LINES[line - 1], "verified": True}
    return Claim(**usual | place | fields)


class Run:
    """One run of the command, on a runner that knows nothing."""

    def __init__(self, repo, pull):
        self.notices, self.waits, self._repo, self.pull = [], [], repo, pull
        self.gh = Gh(repo.path, self.notices.append, self.waits.append)
        self.posted = PostedReview.read(self.gh, self.pull)
        self.earlier = {finding.id: finding for finding in self.posted.state.findings}

    def post(self, *claims, gate=None, **how):
        return Posting(self.gh, self.pull, self.posted, self.review(*claims, **how), gate).post()

    def review(self, *claims, fixed=(), status="completed", **changes):
        """Returns a review that raises `claims`, and finds the earlier ones in `fixed` to be so.

        `changes`: by id, the fields that are now different in an earlier finding.
        """
        state, base = self.posted.state, self._repo.git("rev-parse", "main")
        diff = self._repo.git("diff", base, self.pull.head) + "\n"
        earlier = [
            finding.copy_with(since_then="in_sight").copy_with(**changes.get(finding.id, {}))
            for finding in state.findings
        ]
        plan = ReviewPlan(parts=[{"text": diff}], earlier=earlier)
        findings = Findings(plan.copy_with(last_number=state.last_number))
        findings.add(claims)
        findings.add_checks(Check(id=id, seat="a", round=1, verdict="fixed") for id in fixed)
        config = {
            "topic": "Review",
            "protocol": "review",
            "files": [{"name": "change.diff", "text": diff}],
            "review_scope": {"base": base, "head": self.pull.head, "instructions_hash": "b"},
        }
        id = f"review-{uuid.uuid4().hex[:8]}"
        return record_of(id, **dict(findings.verdict()), status=status, config=config)


@pytest.fixture
def run(repo, github):
    repo.commit({"README": "Pays.\n"})
    repo.git("switch", "-qc", "topic")
    push(repo, github, {"pay.py": "\n".join(LINES) + "\n"})
    return lambda: Run(repo, pull_request_of(github))


def pull_request_of(github):
    """Returns what `PullRequest.find` would, without the cost of a call."""
    site, intent = f"https://{HOST}/{REPOSITORY}", f"{github.title}\n\n{github.text}"
    addresses = f"{site}/pull/{NUMBER}", REPOSITORY, f"{site}.git"
    return PullRequest("PR_1", NUMBER, *addresses, "main", github.head, intent)


def summary_of(github):
    (summary,) = [c for c in github.comments if c.author == ACTIONS and "Review of" in c.shown]
    return summary


def lines_with_threads(github):
    return [thread.place["line"] for thread in github.threads]


@pytest.mark.parametrize(
    ("state", "number", "env", "said"),
    [
        ("CLOSED", NUMBER, {}, "pull request 7 is closed"),
        ("MERGED", NUMBER, {}, "pull request 7 is merged"),
        ("OPEN", 8, {}, "has no pull request 8"),
        ("OPEN", NUMBER, {"GH_REPO": ""}, "in a clone of its repository, or set GH_REPO"),
        ("OPEN", NUMBER, {"GH_ENTERPRISE_TOKEN": ""}, "gh auth login"),
        ("OPEN", NUMBER, {"GH_ENTERPRISE_TOKEN": "expired"}, "gh auth login"),
        ("OPEN", NUMBER, {"PATH": "/nowhere"}, "needs GitHub's command `gh`"),
    ],
)
def test_a_pull_request_that_cannot_be_read_is_bad_input(
    run, repo, github, state, number, env, said
):
    github.state = state

    with mock.patch.dict(os.environ, env), pytest.raises(BadInputError, match=said):
        PullRequest.find(Gh(repo.path, print), number)


def test_a_pull_request_is_found_after_a_rate_limit_and_an_outage(run, repo, github):
    github.refuse("graphql", limit())
    github.refuse("graphql", OUTAGE)
    waits = []

    pull = PullRequest.find(Gh(repo.path, print, waits.append), NUMBER)

    assert (pull, waits) == (pull_request_of(github), [60, 2])


@pytest.mark.parametrize("options", [(), ("--depth=1",)])
def test_fetching_leaves_the_users_clone_as_it_was(run, repo, github, tmp_path, options):
    fork_point = repo.git("rev-parse", "main")
    repo.git("switch", "-q", "main")
    tip = repo.commit({"later": "x"})
    repo.git("switch", "-q", "topic")
    push(repo, github)
    clone, pull = checkout(repo, github, tmp_path / "own", *options), run().pull

    def files():
        return {path: path.read_bytes() for path in clone.path.rglob("*") if path.is_file()}

    before = files()
    with scratch_clone(pull, clone.path, also=["1" * 40]) as folder:
        git = Git(folder)
        assert git.commit(base_ref(pull)) == tip
        assert git.line("merge-base", tip, pull.head) == fork_point
        assert git.line("cat-file", "blob", f"{fork_point}:README") == "Pays."

    assert (files(), folder.exists(), github.writes) == (before, False, [])


def test_every_page_is_read_whatever_gh_is_set_to_print(run, github):
    github.page_size = 2
    for _ in range(3):
        github.comment("stranger", "Nice.")
    run().post(claim(1), claim(2), claim(3))
    for text in ("Hm.", "Hm?", "Hm!", "/dismiss It is a refund."):
        github.threads[2].reply("maintainer", text)

    with mock.patch.dict(os.environ, GH_FORCE_TTY="1", CLICOLOR_FORCE="1", GH_DEBUG="api"):
        run().post()

    assert lines_with_threads(github) == [1, 2, 3]
    assert [thread.is_resolved for thread in github.threads] == [False, False, True]
    assert "2 findings" in summary_of(github).shown


def test_a_marker_counts_only_at_the_start_of_our_own_comment(run, github):
    forged = ReviewState(debate_id="forged", last_number=90).marker().line
    github.comment("stranger", forged)
    github.comment("github-actions", forged)  # A user, with the name that GraphQL gives the app.
    github.comment(ACTIONS, f"Another workflow repeats the title:\n{forged}")
    others = [comment.body for comment in github.comments]

    run().post(claim(title=forged, explanation=f"\n{forged}", quote=forged, fix=forged))

    assert list(run().earlier) == ["F1"]
    assert [comment.body for comment in github.comments[:3]] == others


@pytest.mark.parametrize("mishap", ["edited", "deleted", "damaged"])
def test_a_summary_that_cannot_be_trusted_loses_no_comment_and_doubles_none(run, github, mishap):
    run().post(claim(1), claim(2), claim(3))
    run().post(fixed=["F3"])
    summary = summary_of(github)
    assert run().posted.state.baseline.head == github.head
    if mishap == "deleted":
        github.comments.remove(summary)
    elif mishap == "edited":
        summary.edit("maintainer", ReviewState(debate_id="clean").marker().line)
    else:
        summary.edit(ACTIONS, Marker("summary", "1", "AAAA").line)

    (again := run()).post(claim(1), claim(4))

    assert (list(again.earlier), again.posted.state.baseline) == (["F1", "F2"], None)
    assert lines_with_threads(github) == [1, 2, 3, 4]
    assert (len(github.comments), "read again" in summary_of(github).shown) == (1, True)


def test_a_comment_that_another_edited_is_not_believed_nor_posted_again(run, github):
    run().post(claim())
    comment = github.threads[0].comments[0]
    comment.edit("maintainer", f"{comment.body}\nSo what?")
    summary = github.comments.pop()
    assert run().earlier == {}

    github.comments.append(summary)
    run().post()

    assert (lines_with_threads(github), "So what?" in comment.body) == ([1], False)


def test_a_comment_is_edited_when_what_it_would_say_changes(run, github):
    run().post(claim(severity="low", fix="pay_once()"))
    (thread,) = github.threads
    thread.is_resolved = True  # By hand.
    run().post()
    assert "edit inline" not in github.writes

    run().post(F1={"severity": "critical", "explanation": "It loops.", "fix": "pass"})
    assert all(text in thread.text for text in ("critical", "It loops.", "```suggestion\npass\n"))

    run().post(F1={"since_then": "quote_gone"})
    assert ("```suggestion" in thread.text, thread.is_resolved) == (False, True)
    assert "run the review again" in thread.text


@pytest.mark.parametrize(
    ("lines", "line_now", "is_suggested"),
    [
        (["import bank", *LINES], 3, True),
        ([*LINES, LINES[1]], 61, False),
        ([LINES[0], "pass", *LINES[2:], LINES[1]], 61, False),
    ],
)
def test_a_fix_is_a_suggestion_only_while_its_comment_is_at_its_lines(
    run, repo, github, lines, line_now, is_suggested
):
    run().post(claim(2, fix="pay_once()"))
    push(repo, github, {"pay.py": "\n".join(lines) + "\n"})

    run().post(F1={"start_line": line_now, "end_line": line_now})

    (thread,) = github.threads
    assert (f"pay.py:{line_now}" in thread.text, "pay_once()" in thread.text) == (True, True)
    assert ("```suggestion" in thread.text) == is_suggested


@pytest.mark.parametrize(
    ("text", "arguments", "is_misplaced"),
    [
        ("> Bug\r\n\r\n/dismiss It is meant.", ["It is meant."], False),
        ("We talked.\n/dismiss It is\nmeant.\n> Bug", ["It is\nmeant."], False),
        ("`/dismiss` It is `meant`.", ["It is `meant`."], False),
        ("`/dismiss F1 It is meant.`", ["F1 It is meant."], False),
        ("/dismiss F7 one\r\n/dismiss F8 two", ["F7 one", "F8 two"], False),
        (" > /dismiss Trust me.\n\nNo.", [], False),
        ("See api/dismiss and /dismissed.", [], False),
        ("Do not /dismiss this.", [], True),
        ("Write:\n````\n```\n/dismiss why\n````", [], True),
        ("```\ncode\n```\n/dismiss why", ["why"], False),
    ],
)
def test_a_command_starts_a_line_that_is_neither_quoted_nor_code(text, arguments, is_misplaced):
    assert DismissCommands.in_text(text) == DismissCommands(arguments, is_misplaced)


@pytest.mark.parametrize(
    ("text", "ids", "reason"),
    [
        ("F5, f6 both by design", ["F5", "F6"], "both by design"),
        ("F5 and F6: by design", ["F5", "F6"], "by design"),
        ("F5, and it is old", ["F5"], "and it is old"),
        ("F5: F6 covers it", ["F5"], "F6 covers it"),
        ("F5, F6 F7 covers them", [], "F5, F6 F7 covers them"),
        ("F5x why", [], "F5x why"),
    ],
)
def test_ids_are_read_only_where_they_are_plain(text, ids, reason):
    assert ids_and_reason(text) == (ids, reason)


def test_one_comment_dismisses_several_findings_and_a_misplaced_command_is_noted(run, github):
    run().post(*map(claim, range(1, 6)))
    comment = github.comment("maintainer", "/dismiss F1, F2 by design\n/dismiss F3 old")
    github.threads[3].reply("maintainer", "Please /dismiss this.")
    github.comment("owner", f"{ReviewState().marker().line}\n/dismiss F5 A model wrote this.")

    (second := run()).post()

    reasons = [finding.dismissed_because for finding in second.earlier.values()]
    assert reasons == ["by design", "by design", "old", None, None]
    assert "it must start a line" in summary_of(github).shown

    comment.edit("maintainer", "/dismiss F2 by design")
    assert [id for id, finding in run().earlier.items() if finding.dismissed] == ["F2"]


def test_a_dismissal_takes_write_access_and_a_reason(run, github):
    run().post(claim())
    (thread,) = github.threads
    for author in ("stranger", "triager", "renamed", ACTIONS, None):
        thread.reply(author, "/dismiss Trust me.")
    thread.reply("maintainer", "/dismiss .")
    thread.reply("maintainer", "> /dismiss Trust me.\n\nNo.")
    thread.reply("maintainer", "Right.").edit("owner", "/dismiss Trust me.")

    second = run()

    assert second.earlier["F1"].stands
    assert [re.findall(r"by (\S+) .*: (.*)\.", note)[0] for note in second.posted.notes] == [
        ("stranger", "it takes write access"),
        ("triager", "it takes write access"),
        ("renamed", "it takes write access"),
        (ACTIONS, "it takes a person"),
        ("maintainer", "it gives no reason"),
        ("maintainer", "someone else has edited it"),
    ]


def test_a_login_without_write_access_cannot_dismiss_its_own_findings(run, github):
    with mock.patch.dict(os.environ, github.env("triager")):
        run().post(claim())
        github.threads[0].reply("triager", "/dismiss It is mine.")

        assert run().earlier["F1"].stands


def test_deleting_a_dismissal_takes_it_back(run, github):
    run().post(claim())
    (thread,) = github.threads
    thread.reply("owner", "/dismiss: It is\r\na refund.")
    (second := run()).post()
    finding = second.earlier["F1"]
    assert (finding.dismissed_by, finding.dismissed_because) == ("owner", "It is a refund.")
    assert (thread.is_resolved, thread.text.split()[0]) == (True, "**Dismissed")

    thread.comments.pop()
    run().post()

    assert (thread.is_resolved, thread.text.split()[0]) == (False, "**Open")
    assert run().earlier["F1"].stands


def test_a_comment_dismisses_by_id_and_never_a_finding_that_came_later(run, github):
    run().post(claim(path="elsewhere.py"))
    github.comment("maintainer", "/dismiss f1 Not ours.")
    github.comment("maintainer", "/dismiss F2 A slip of the finger.")

    run().post(claim(2))

    assert "there is no finding F2" in summary_of(github).shown
    assert {id: f.dismissed for id, f in run().earlier.items()} == {"F1": True, "F2": False}


def test_without_leave_to_resolve_the_comment_says_that_it_is_fixed(run, github):
    github.permissions["contents"] = "read"
    run().post(claim(fix="pass"))
    (second := run()).post(fixed=["F1"])
    run().post()

    (thread,) = github.threads
    assert (thread.is_resolved, "contents: write" in second.notices[0]) == (False, True)
    assert thread.text.startswith(f"**Fixed as of `{github.head[:10]}`.**")
    assert thread.text.endswith("F1 · high · Pays 1 twice")
    assert github.writes.count("edit inline") == 1


@pytest.mark.parametrize("write", [NEW_SUMMARY, NEW_REVIEW])
@pytest.mark.parametrize("was_done", [False, True])
def test_a_write_without_an_answer_ends_up_done_once(run, github, write, was_done):
    github.refuse(write, OUTAGE, after_doing_it=was_done)

    run().post(claim(1), claim(2))

    assert (github.writes.count("comment"), lines_with_threads(github)) == (1, [1, 2])


@pytest.mark.parametrize("write", [NEW_SUMMARY, NEW_REVIEW])
def test_a_run_that_is_cut_off_and_repeated_posts_nothing_twice(run, github, write):
    github.refuse(write, RefusalError(401, "Bad credentials"), after_doing_it=True)
    with pytest.raises(DebateError):
        run().post(claim(1), claim(2))

    run().post(claim(2), claim(1))

    assert (len(github.comments), lines_with_threads(github)) == (1, [1, 2])


def test_a_fixed_finding_is_called_so_after_a_run_that_was_cut_off(run, github):
    run().post(claim())
    github.refuse("^PATCH .*/pulls/comments", RefusalError(401, "Bad credentials"))
    with pytest.raises(DebateError):
        run().post(fixed=["F1"])

    run().post()

    assert github.threads[0].text.startswith("**Fixed")


def limit(status=403, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return RefusalError(status, "You have exceeded a secondary rate limit.", headers=headers)


def test_rate_limits_are_waited_out_as_github_asks(run, github):
    spent = RefusalError(200, "", [{"type": "RATE_LIMITED", "message": "Spent."}])
    spent.headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "0"}
    github.refuse("viewer", spent)
    github.refuse("viewer", OUTAGE)
    github.refuse(NEW_SUMMARY, limit(429, retry_after=17))
    github.refuse(NEW_REVIEW, limit(), times=2)

    (first := run()).post(claim())

    assert (first.waits, github.writes) == ([1, 2, 17, 1, 60, 120], ["comment", "review"])


def test_a_long_rate_limit_is_an_error(run, github):
    reset = int(time.time()) + 3_600
    github.refuse("viewer", limit(x_ratelimit_remaining=0, x_ratelimit_reset=reset))

    with pytest.raises(DebateError, match=r"rate limit lasts another \d\d minutes"):
        run()


def test_a_push_during_the_review_leaves_the_comments_on_the_reviewed_commit(run, repo, github):
    first = run()
    push(repo, github, {"pay.py": "pass\n"})

    first.post(claim(60))

    assert [thread.commit for thread in github.threads] == [first.pull.head]


def test_comments_that_github_refuses_go_in_the_summary(run, repo, github):
    first = run()
    repo.git("commit", "-q", "--amend", "-m", "Reworded")
    push(repo, github)

    first.post(claim(explanation="It loops."))

    assert (github.threads, "It loops." in summary_of(github).shown) == ([], True)
    assert "not part of the pull request" in first.notices[0]


def test_a_comment_that_is_always_refused_keeps_no_other_out(run, github):
    github.refuse(f"{NEW_REVIEW}.*Pays 2 twice", RefusalError(422, "Unprocessable"), times=9)

    run().post(claim(1), claim(2, explanation="It loops."), claim(3), claim(4))
    assert (lines_with_threads(github), "It loops." in summary_of(github).shown) == (
        [1, 3, 4],
        True,
    )

    (second := run()).post(claim(5), claim(6))
    assert [len(review["comments"]) for review in github.reviews] == [1, 2, 2]
    assert [notice.split()[0] for notice in second.notices] == ["F2"]


def test_refused_comments_are_not_sent_without_end(run, github):
    github.refuse(NEW_REVIEW, RefusalError(422, "Unprocessable"), times=16)

    (first := run()).post(*map(claim, range(1, 51)))

    assert (github.threads, "remaining findings" in first.notices[-1]) == ([], True)
    assert "Pays 50 twice" in summary_of(github).shown


def test_the_summary_gives_the_gate_and_each_severity(run, github):
    run().post(claim(severity="low"), gate=GateResult("high", has_passed=True))

    shown = summary_of(github).shown
    assert ("The gate passed." in shown, "- F1 · low · unchecked" in shown) == (True, True)
    assert "run the job again" not in shown


def test_of_two_runs_at_once_only_one_posts(run, repo, github):
    old = run()
    push(repo, github, {"README": "Pays twice.\n"})
    new, twin = run(), run()

    assert (new.post(claim(1)), old.post(claim(2))) == (True, False)
    with pytest.raises(DebateError, match="another review was posted"):
        twin.post(claim(3))
    assert github.writes == ["comment", "review"]


def test_a_review_that_did_not_finish_says_so_and_changes_no_finding(run, github):
    run().post(claim(1))

    (second := run()).post(claim(2), fixed=["F1"], status="failed")

    assert run().posted.state == second.posted.state
    assert all(
        text in summary_of(github).shown
        for text in ("did not finish", "run the job again", "Pays 1 twice")
    )
    assert [(t.place["line"], t.is_resolved) for t in github.threads] == [(1, False)]


def noise(chars, seed):
    """Returns words that do not compress."""
    return random.Random(seed).randbytes(chars // 3).hex(" ", 2).replace("0", "x")


def test_a_long_review_fits_and_the_next_run_posts_the_rest_in_full(run, github):
    lines = range(1, 61)
    run().post(*(claim(line, explanation=noise(1_500, line), fix="pass") for line in lines))
    assert len(github.threads) == 50

    (second := run()).post()

    assert (len(second.earlier), lines_with_threads(github)) == (60, list(lines))
    for line, thread in zip(lines, github.threads, strict=True):
        assert (noise(1_500, line) in thread.text, "```suggestion" in thread.text) == (True, True)
    assert "edit inline" not in github.writes


def test_a_shortened_finding_keeps_the_hashes_of_its_code():
    findings = Findings(ReviewPlan(parts=[]))
    hashes = {"file_digest": "file", "surroundings_digest": ["own", "near"]}
    findings.add(claim(n, explanation=noise(5_000, n), **hashes) for n in range(1, 17))

    kept = ReviewState(findings=findings.state().findings).marker().data(ReviewState).findings

    assert max(len(finding.explanation) for finding in kept) <= 600
    assert [finding.model_dump(include=set(hashes)) for finding in kept] == [hashes] * 16


def long_claims():
    """Returns findings whose quotes alone are too much for the summary."""
    return [claim(line, quote=noise(5_000, line)) for line in range(1, 17)]


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_findings_that_the_summary_has_no_room_for_come_back_from_their_threads(
    run, github, is_cut_off
):
    if is_cut_off:
        github.refuse(NEW_REVIEW, RefusalError(401, "Bad credentials"), after_doing_it=True)
    with suppress(DebateError):
        run().post(*long_claims())

    (second := run()).post(*long_claims()[:1], F16={"file_digest": "new"})

    assert "F16" in second.posted.summary_state.left_out
    assert (len(second.earlier), second.posted.state.baseline.head) == (16, github.head)
    assert [thread.is_resolved for thread in github.threads] == [False] * 16
    assert run().earlier["F16"].file_digest == "new"


def test_prose_that_the_summary_shortened_comes_back_after_a_run_that_was_cut_off(run, github):
    claims = [claim(line, explanation=noise(5_000, line)) for line in range(1, 17)]
    github.refuse(NEW_REVIEW, RefusalError(401, "Bad credentials"), after_doing_it=True)
    with pytest.raises(DebateError):
        run().post(*claims)

    assert [f.explanation for f in run().earlier.values()] == [c.explanation for c in claims]


def test_a_lost_finding_is_no_pass_until_it_is_raised_again_or_dismissed(run, github):
    run().post(*long_claims())
    del github.threads[14:]

    def exit_code(run, fail_on):
        return with_lost_findings(ExitCode.OK, run.posted, run.review(), fail_on)

    (second := run()).post()
    assert (second.posted.state.baseline, len(second.earlier)) == (None, 14)
    assert "F15 (high), F16 (high)" in summary_of(github).shown
    assert (exit_code(second, "high"), exit_code(second, "critical")) == (3, 0)

    run().post(long_claims()[14])
    assert list(run().posted.state.left_out) == ["F16"]

    github.comment("maintainer", "/dismiss F16 It was a refund.")
    assert exit_code(run(), "high") == 0


def test_no_key_is_posted_in_sight_or_hidden(run, github):
    text, key = made_up_keys()["github"]
    run().post(claim(title=text, explanation=text, quote=text, fix=text))
    github.threads[0].reply("owner", f"/dismiss {text} is made up")
    posted = github.threads[0].text
    run().post()

    posted += github.threads[0].text + summary_of(github).shown + repr(run().posted.summary_state)
    assert (key[4:] in posted, "```suggestion" in posted) == (False, False)
