"""A finding's proof, as every report shows it: what was seen, the test, and its output."""

from collections.abc import Iterator
from dataclasses import dataclass

from durable_debate.models.proof import Proof, ProofRun, Side
from durable_debate.models.review import Finding
from durable_debate.models.text import plural
from durable_debate.reports.blocks import Block, Line, Verbatim
from durable_debate.reports.clipping import Room

_SIDES: dict[Side, str] = {"change": "On the change", "fix": "With the fix", "base": "On the base"}
_LABELS = {
    "reproduced": "reproduced",
    "not_reproduced": "not reproduced",
    "inconclusive": "test inconclusive",
}
_MOST_FILES_IN_BRIEF = 3


def label(finding: Finding) -> str:
    """Returns how its proof went, in a word or two. Empty if it has none."""
    if not (proof := finding.proof):
        return ""
    return _LABELS[proof.status] + (" (outdated)" if proof.is_outdated else "")


def has_a_failed_fix(finding: Finding) -> bool:
    """Returns whether its test did not pass with its fix. Nothing offers to apply such a fix."""
    return finding.proof is not None and finding.proof.fix_works is False


def meaning(proof: Proof) -> str:
    """Returns what was seen, and what follows from it, in a few sentences."""
    test = f"the test by {proof.seat}" if proof.seat else "the test"
    if proof.status == "reproduced":
        passing = "with the fix" if proof.fix_works else "on the base"
        said = [
            f"Reproduced: {test} fails on the change, and passes {passing}.",
            _trial_of_the_fix(proof),
            "That shows only that behaviour differs, so read the test.",
        ]
    elif proof.status == "not_reproduced":
        said = [
            f"Not reproduced: {test} passes on the change.",
            "A test can miss a fault, so this does not clear the finding.",
        ]
    else:
        said = [
            "The attempt to reproduce it was inconclusive.",
            proof.reason or "",
            "This does not clear the finding.",
        ]
    if proof.is_outdated:
        said.append("This is from an earlier review, and was not run on the code as it is now.")
    return " ".join(filter(None, said))


def _trial_of_the_fix(proof: Proof) -> str:
    if proof.fix_works is not None:
        return (
            "The fix was seen to work."
            if proof.fix_works
            else "The fix was tried, and did not work."
        )
    if proof.runs_on("fix"):
        return "The fix was not seen to work: with it, the test did not finish."
    return "No fix was tried."


def has_lost_its_texts(proof: Proof) -> bool:
    """Returns whether the test's files and command were emptied, as in a very large result."""
    return bool(proof.files or proof.runs) and not proof.command


@dataclass(frozen=True)
class Repeats:
    """The runs on one side that ended alike. Their outputs differ in little but timings."""

    runs: list[ProofRun]

    @property
    def title(self) -> str:
        first = self.runs[0]
        return f"{_SIDES[first.side]}, {plural(len(self.runs), 'run')}: {first.ending}."

    @property
    def output(self) -> str:
        """That of the first one that has any."""
        outputs = (run.output.removesuffix("\n") for run in self.runs if run.output.strip())
        return next(outputs, "")


def repeats_of(proof: Proof) -> list[Repeats]:
    groups: dict[tuple[Side, str], list[ProofRun]] = {}
    for side in _SIDES:
        for run in proof.runs_on(side):
            groups.setdefault((side, run.ending), []).append(run)
    return [Repeats(runs) for runs in groups.values()]


def in_full(proof: Proof) -> Iterator[Block]:
    """Yields the whole test, and one output for each way in which its runs ended."""
    yield Line(meaning(proof))
    yield from _test(proof, proof.command, proof.files)
    for repeats in repeats_of(proof):
        yield from _output(repeats, repeats.output)


@dataclass(frozen=True)
class Brief:
    """What a surface with little room shows of a reproduced finding's proof."""

    command: str
    files: dict[str, str]
    output: str
    """The end of one failing run's output."""
    is_cut: bool

    @classmethod
    def of(cls, proof: Proof, test: Room, output: Room) -> "Brief":
        longest = sorted(proof.files, key=lambda path: -len(proof.files[path]))
        paths = [path for path in proof.files if path in longest[:_MOST_FILES_IN_BRIEF]]
        texts = {path: proof.files[path].removesuffix("\n") for path in paths}
        room = test.shared_by(sum(map(bool, texts.values())) or 1)
        files = {path: room.start_of(text) for path, text in texts.items()}
        printed = next((repeats.output for repeats in _on_the_change(proof)), "")
        command, end = test.start_of(proof.command), output.end_of(printed)
        is_whole = (command, files, end) == (proof.command, texts, printed)
        return cls(command, files, end, is_cut=not is_whole or len(files) < len(proof.files))


def in_brief(proof: Proof, test: Room, output: Room, whole_is: str) -> Iterator[Block]:
    """Yields what was seen and, if it is reproduced, the start of the test and the end of a run.

    Args:
        whole_is: A sentence on where the whole is, for when something is cut.
    """
    yield Line(meaning(proof))
    if proof.status != "reproduced":
        return
    brief = Brief.of(proof, test, output)
    yield from _test(proof, brief.command, brief.files)
    if more := len(proof.files) - len(brief.files):
        yield Line(f"The test has {plural(more, 'more file')}.")
    for repeats in _on_the_change(proof)[:1]:
        yield from _output(repeats, brief.output)
    if brief.is_cut:
        yield Line(whole_is)


def _on_the_change(proof: Proof) -> list[Repeats]:
    return [repeats for repeats in repeats_of(proof) if repeats.runs[0].side == "change"]


def _test(proof: Proof, command: str, files: dict[str, str]) -> Iterator[Block]:
    if has_lost_its_texts(proof):
        yield Line("The test was too large to keep here. The reply that wrote it has it.")
        return
    for path, text in files.items():
        name = f"{path}, in place of the repository's" if path in proof.replaces else path
        if text.strip():
            yield from (Line(f"The test's file {name}:"), Verbatim(text.removesuffix("\n")))
        else:
            yield Line(f"The test's file {path} is empty.")
    if command:
        yield from (Line("Its command:"), Verbatim(command))


def _output(repeats: Repeats, output: str) -> list[Block]:
    if not output:
        return [Line(repeats.title)]
    lead = "It printed:" if len(repeats.runs) == 1 else "One of them printed:"
    return [Line(f"{repeats.title} {lead}"), Verbatim(output)]
