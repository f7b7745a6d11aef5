"""Which runs a finding's test needs, and what they come to."""

from collections.abc import Sequence

from durable_debate.models.proof import Proof, ProofRun, Side

RUNS = 2
"""On each side, to see whether the test fails or passes there."""
RUNS_TO_BE_SURE = 5
"""On the two sides of a reproduction. With two, a test that tosses a coin often gets through."""

SIDE_WORDS: dict[Side, str] = {
    "change": "on the change",
    "fix": "with the fix",
    "base": "on the base",
}


def next_side(proof: Proof, others: Sequence[Side]) -> Side | None:
    """Returns the side to run on next, or None if its runs suffice.

    `others`: the sides that there are besides the change, in the order in which they are tried.
    """
    change = proof.runs_on("change")
    if _flaky_side(proof.runs) or any(run.exit_code is None for run in change):
        return None
    if len(change) < RUNS:
        return "change"
    for side in others if change[0].has_failed else ():
        there = proof.runs_on(side)
        if not there or (len(there) < RUNS and there[0].exit_code is not None):
            return side
        if all(run.has_passed for run in there):
            if len(change) < RUNS_TO_BE_SURE:
                return "change"
            return side if len(there) < RUNS_TO_BE_SURE else None
    return None


def judged(proof: Proof) -> Proof:
    """Returns a proof whose runs are complete with its status."""
    change = proof.runs_on("change")
    if stopped := next((run for run in change if run.exit_code is None), None):
        return inconclusive(proof, f"On the change, the test was {stopped.ending}.")
    if side := _flaky_side(proof.runs):
        return inconclusive(
            proof, f"The test is flaky: it both passed and failed {SIDE_WORDS[side]}."
        )
    if change[0].has_passed:
        return proof.copy_with(status="not_reproduced", reason=None)
    tried = [side for side in SIDE_WORDS if side != "change" and proof.runs_on(side)]
    if not any(all(run.has_passed for run in proof.runs_on(side)) for side in tried):
        where = " or ".join(SIDE_WORDS[side] for side in tried)
        lack = f"does not pass {where} either" if tried else "there is no fix or base to try it on"
        return inconclusive(proof, f"The test fails on the change, but {lack}.")
    fix = proof.runs_on("fix")
    is_known = bool(fix) and all(run.exit_code is not None for run in fix)
    return proof.copy_with(
        status="reproduced", reason=None, fix_works=fix[0].has_passed if is_known else None
    )


def inconclusive(proof: Proof, reason: str) -> Proof:
    return proof.copy_with(status="inconclusive", reason=reason, fix_works=None)


def _flaky_side(runs: Sequence[ProofRun]) -> Side | None:
    """Returns a side on which the test has both passed and failed."""
    passed = {run.side for run in runs if run.has_passed}
    return next((run.side for run in runs if run.has_failed and run.side in passed), None)
