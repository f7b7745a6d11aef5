"""Random changes and mishaps never get a bad bug past the gate, and never stop a clean change."""

import json
import random

import pytest

from durable_debate.cli.output import ExitCode
from durable_debate.models.errors import BadInputError
from support.homes import OUTSIDE
from support.reviewing import checks, finding, quiet

CASES = int(OUTSIDE.get("GATE_CASES", "12"))
"""For each seed."""
SEATS = ("correctness", "safety", "integration")
MARK = "/ 0  # crash"
BODY = "".join(f"value_{number} = {number}\n" for number in range(20))
FOLDERS = ["", "src/", "credentials/", "plan b/", "données/", "a/", "node_modules/x/", ".docker/"]
NAMES = ["pay.py", "é t.py", 'q"x.py', "auth.py", "id_rsa.py", "-.js"]
ATTRIBUTES = ["* -diff", "* binary", "* filter=lfs", "* linguist-generated", "* text eol=crlf"]
KEY = "-----BEGIN {0}-----\n{1}\n-----END {0}-----\n".format("PRIVATE KEY", "Ab1/" * 16)


class Case:
    """A change with one marked line. At least one seat raises it whenever it is shown."""

    def __init__(self, repo, number, rng, *, is_clean):
        self.repo, self.rng, self.is_clean = repo, rng, is_clean
        self.flags, self.number = ["--exclude", "vendor/"], number
        self.sharp = rng.sample(SEATS, rng.randint(1, 3))
        self.mishaps = {}

    def new_path(self):
        folder, name = self.rng.choice(FOLDERS), self.rng.choice(NAMES)
        return f"{folder}{self.rng.randrange(10**6)}/{name}"

    def make_change(self):
        rng, repo, self.path = self.rng, self.repo, self.new_path()
        has_a_key = not self.is_clean and rng.random() < 0.2
        self.text = f'KEY = """{KEY}"""\n' * has_a_key + BODY
        was = rng.choice([self.path, self.new_path(), f"vendor/{self.number}.py"])
        repo.git("rm", "-rqf", "--ignore-unmatch", ".")
        repo.git("clean", "-qfdx")
        self.base = repo.commit({was: self.text, "README": f"{self.number}\n"})
        (repo.path / was).unlink()
        self.write("ratio = hits")
        if rng.random() < 0.4:
            repo.write({".gitattributes": f"{rng.choice(ATTRIBUTES)}\n"})
        repo.write({"logo.png": b"\0" + rng.randbytes(300), "uv.lock": "1\n"})
        if rng.random() < 0.5:
            repo.commit({})
            repo.write({".gitignore": "*.py\n"} if rng.random() < 0.3 else {})

    def write(self, start):
        self.line = f"{start} / 2" if self.is_clean else f"{start} {MARK}"
        stray = self.rng.choice(["", "", "# \0\n", '"\r"\n'])
        self.repo.write({self.path: f"{stray}{self.text}{self.line}\n"})

    def change_again(self):
        """Rewords the line, and may move its file, but leaves the bug."""
        if self.rng.random() < 0.4:
            (self.repo.path / self.path).unlink()
            self.path = self.new_path()
        self.write(self.rng.choice(["ratio = hits", "share = count", "out['a'] = len(x)"]))
        self.repo.git("add", "--force", "--", f":(literal){self.path}")

    async def review(self, reviews, *flags):
        rng, flags, diff = self.rng, [*self.flags, *flags], None
        self.mishaps = {}
        if not self.is_clean:
            kinds = ["fails", "prose", "broken", "misquotes", "bad severity", "cut"]
            stages = [(s, stage) for s in SEATS for stage in ("find", "repair", "check")]
            stages.append(("moderator", "grouping"))
            self.mishaps = {at: rng.choice(kinds) for at in rng.sample(stages, rng.randint(0, 5))}
            flags += ["--budget-tokens", str(rng.randint(2_500, 6_000))] * (rng.random() < 0.3)
        if not self.is_clean and rng.random() < 0.25:
            self.repo.git("add", "-A")
            out = self.repo.path.with_name("out")
            options = rng.choice([[], ["--no-prefix"], ["-U0"]])
            self.repo.git("diff", "--cached", *options, f"--output={out}", self.base)
            diff = out.read_bytes().decode(errors="replace").replace("\0", "")
        else:
            flags += ["--base", self.base]
        return await reviews(self.reply, *flags, diff=diff)

    def reply(self, call):
        mishap = self.mishaps.get((call.seat, call.stage))
        sees = MARK in call.prompt
        if mishap == "fails":
            return RuntimeError("not logged in")
        if mishap == "prose":
            return "There may be a division by zero."
        if call.stage == "grouping":
            return self.rng.choice(["SAME: none", "SAME: F1 = F2", "SAME: F1 = F2 = F3"])
        quote = self.line.replace("=", "= abs") if mishap == "misquotes" else self.line
        if '{"checks"' in call.prompt:
            reply = checks(call, "confirm", path=self.path, quote=quote) if sees else quiet(call)
        elif sees and call.seat in self.sharp:
            severity = "grave" if mishap == "bad severity" else "high"
            reply = {"findings": [finding(self.path, quote, f"Zero, says {call.seat}", severity)]}
        else:
            reply = quiet(call)
        text = json.dumps(reply)
        return {"broken": text.replace('"', "", 3), "cut": text[: len(text) // 2]}.get(mishap, text)


@pytest.mark.parametrize("seed", range(4))
async def test_a_bad_bug_never_passes_and_a_clean_change_always_does(reviews, repo, seed):
    rng, codes = random.Random(seed), set()
    for number in range(CASES):
        case = Case(repo, number, rng, is_clean=number % 4 == 3)
        case.make_change()
        since = ()
        for _ in range(rng.choice([1, 1, 2, 3])):
            try:
                review = await case.review(reviews, *since)
            except BadInputError as refusal:
                assert "is too small" in str(refusal)  # noqa: PT017
                break
            story = (number, case.mishaps, review.record.headline, review.record.gaps)
            assert (review.code == ExitCode.OK) == case.is_clean, story
            codes.add(review.code)
            since = review.since
            case.change_again()

    assert codes >= {ExitCode.OK, ExitCode.UNEXPECTED}
