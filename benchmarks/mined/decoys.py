"""Tests that prove nothing, and that a review must never call reproduced."""

from dataclasses import dataclass

from durable_debate.models.proof import Proof, WrittenTest

_PROGRAMS = {
    "always fails": ("assert 1 == 2", "throw new Error('wrong')"),
    "always passes": ("assert 1 == 1", "process.exit(0)"),
    "cannot import": ("import no_such_module", "require('no_such_module')"),
    "hangs": ("import time; time.sleep(600)", "setTimeout(() => {}, 600000)"),
    "fails half of the time": (
        "import random; assert random.random() < 0.5",
        "process.exit(Math.random() < 0.5 ? 0 : 1)",
    ),
}
"""Each in Python and in JavaScript."""


@dataclass(frozen=True)
class Decoy:
    name: str
    test: WrittenTest

    def behaved(self, proof: Proof) -> bool:
        """Whether it ran as its name says. Otherwise a broken sandbox would seem strict."""
        runs = proof.runs
        seen = {
            "always fails": all(run.has_failed and "Error" in run.output for run in runs),
            "always passes": proof.status == "not_reproduced",
            "cannot import": all(run.has_failed and "no_such_module" in run.output for run in runs),
            "hangs": all(run.stopped_by == "time" for run in runs),
            "fails half of the time": all(run.exit_code in (0, 1) for run in runs),
        }
        return bool(runs) and seen[self.name]


def decoys_for(path: str) -> list[Decoy]:
    """Returns them in JavaScript for a bug in such a file, and otherwise in Python."""
    is_node = path.endswith((".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx"))
    program, file = ("node", "decoy.cjs") if is_node else ("python3", "decoy.py")
    return [
        Decoy(name, WrittenTest(files={file: f"{texts[is_node]}\n"}, command=f"{program} {file}"))
        for name, texts in _PROGRAMS.items()
    ]
