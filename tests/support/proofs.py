"""Made-up proofs and runs, and the record of a review that has them."""

from durable_debate.models.evidence import ToolCall
from durable_debate.models.proof import Proof, ProofRun
from durable_debate.models.review import Finding, ReplacedLines
from durable_debate.models.sandbox import RunResult
from support.records import record_of

LINE, FIXED = "    return total / people", "    return total / max(people, 1)"
PAY = f"def share(total, people):\n{LINE}\n"
TEST = "from pay import share\n\n\ndef test_nobody():\n\tassert share(9, 0) == 9\n"
COMMAND = "python -m pytest -q test_share.py"
ERROR = "ZeroDivisionError: division by zero"


def runs(side, times, exit_code, output=None):
    output = output or (f"E   {ERROR}\n1 failed" if exit_code else "1 passed")
    return [
        ProofRun(side=side, exit_code=exit_code, output=f"{output} in 0.0{n}s\n", elapsed_ms=n)
        for n in range(times)
    ]


def reproduced(fix_works=True, output=None, **fields):
    with_fix = runs("fix", 2, 1) if fix_works is False else []
    passing = runs("fix" if fix_works else "base", 5, 0)
    usual = {"files": {"test_share.py": TEST}, "command": COMMAND, "seat": "b"}
    usual["runs"] = [*runs("change", 5, 1, output), *with_fix, *passing]
    return Proof(status="reproduced", fix_works=fix_works, **usual | fields)


def not_reproduced():
    return reproduced(None, runs=runs("change", 2, 0)).copy_with(status="not_reproduced")


def inconclusive():
    return Proof(status="inconclusive", reason="No test was written.")


def proved(proof, id="F1", has_fix=True, **fields):
    """Returns a confirmed finding at the division in `PAY`."""
    site = ReplacedLines(lines=[LINE], before=PAY.splitlines()[:1], ends_file=True)
    usual = {"seat": "a", "raised_by": ["a"], "title": "Divides by zero", "severity": "high"}
    usual |= {"path": "pay.py", "start_line": 2, "end_line": 2, "quote": LINE, "verified": True}
    usual |= {"status": "confirmed", "explanation": "`people` may be 0."}
    usual |= {"fix": FIXED, "replaced": site} if has_fix else {}
    return Finding(id=id, proof=proof, **usual | fields)


def review_with(*findings, **fields):
    diff = "--- /dev/null\n+++ b/pay.py\n@@ -0,0 +1,2 @@\n" + "".join(
        f"+{line}" for line in PAY.splitlines(keepends=True)
    )
    files = [{"name": "change.diff", "text": diff}]
    config = {"topic": "Review", "protocol": "review", "files": files} | fields.pop("config", {})
    usual = {"status": "completed", "headline": "Findings.", "config": config}
    return record_of("review-1", findings=list(findings), **usual | fields)


def ran(command, output="", exit_code=0, **more):
    result = RunResult(exit_code=exit_code, output=output, elapsed_ms=300, **more)
    return ToolCall(tool="run_command", command=command, result=result)
