"""A review as SARIF 2.1.0.

Only findings that count are results. The others are listed in the run's properties, since a
reader that ignores `suppressions` would raise an alert for each.
"""

import re
from collections import Counter
from hashlib import sha256
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from durable_debate.models.left_out import needs_no_review
from durable_debate.models.proof import Proof
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Claim, Finding
from durable_debate.reports.clipping import Room
from durable_debate.reports.summary import standbys
from durable_debate.reports.text import as_text
from durable_debate.review.reports import proof
from durable_debate.review.reports import words as review_words
from durable_debate.review.reports.findings import require_review
from durable_debate.review.reports.reviewed_diff import diffs_by_path

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}
_TEST, _OUTPUT = Room(lines=60, chars=3_000), Room(lines=20, chars=1_500)
_RULE = {
    "id": "review-finding",
    "name": "ReviewFinding",
    "shortDescription": {"text": "A fault that a model raised in a review"},
    "fullDescription": {"text": "Its quote is in the source, and it was not refuted."},
    "help": {"text": "A model's claim may be wrong. `debate view ID` shows all the evidence."},
}
"""One rule for all, so that a finding keeps its identity when its severity changes."""


def as_sarif(record: DebateRecord) -> dict[str, Any]:
    require_review(record, "sarif")
    scope, fingerprints = record.config.review_scope, _fingerprints(record)
    is_complete = record.status == "completed" and not record.gaps
    line_hashes = _line_hashes(record, fingerprints)
    results = [
        _result(finding, has_baseline=bool(scope and scope.since))
        | {
            "partialFingerprints": {
                "primaryLocationLineHash": line_hashes[finding.id],
                "quotedCode/v1": fingerprints[finding.id],
            }
        }
        for finding in record.findings
        if finding.stands
    ]
    driver = {"name": "durable-debate", "version": version("durable-debate"), "rules": [_RULE]}
    invocation = {
        "executionSuccessful": is_complete,
        "toolExecutionNotifications": _notifications(record, is_complete),
    }
    properties = {
        "debateId": record.debate_id,
        "headline": review_words.headline(record),
        "complete": is_complete,
        "gaps": [gap.model_dump(exclude_none=True) for gap in record.gaps],
        "setAside": [_set_aside(finding) for finding in record.findings if not finding.stands],
    }
    run = {"tool": {"driver": driver}, "invocations": [invocation], "properties": properties}
    # `upload-sarif` fails without `results`. The invocation says if the review did not finish.
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run | {"results": results}]}


def _set_aside(finding: Finding) -> dict[str, str]:
    entry = {"id": finding.id, "status": review_words.status(finding), "path": finding.path}
    dismissal = {"dismissedBy": finding.dismissed_by, "dismissedBecause": finding.dismissed_because}
    return entry | {"title": finding.title} | {k: v for k, v in dismissal.items() if v}


def _notifications(record: DebateRecord, is_complete: bool) -> list[dict[str, Any]]:
    lines, scope = review_words.gaps(record), record.config.review_scope
    if not is_complete:
        lines = [review_words.headline(record), *lines]
    return [
        *({"level": "error", "message": _message(line)} for line in lines),
        *({"level": "note", "message": _message(each.notice)} for each in record.shared_models),
        *({"level": "note", "message": _message(line)} for line in standbys(record)),
        *(
            {"level": "note", "message": _message(f"Skipped {path}: {why}")}
            for path, why in (scope.skipped.items() if scope else ())
            if needs_no_review(why)
        ),
    ]


def _result(finding: Finding, *, has_baseline: bool) -> dict[str, Any]:
    history = [
        *(["The change removes the quoted code."] if finding.removed else []),
        f"{finding.status.capitalize()}. Raised by {', '.join(finding.raised_by)}.",
        *map(review_words.check_line, finding.checks),
    ]
    paragraphs = [finding.title, finding.explanation]
    if (rule := finding.rule) and rule.verified:
        paragraphs.append(f"The team's rule, at {rule.path}:{rule.start_line}: {rule.quote}")
    properties = finding.model_dump(include={"id", "severity", "status", "raised_by"})
    if finding.proof:
        whole_is = "The whole test and output are in this result's properties."
        paragraphs.append(as_text(proof.in_brief(finding.proof, _TEST, _OUTPUT, whole_is)).rstrip())
        properties["proof"] = _proof(finding.proof)
    text = "\n\n".join(filter(None, [*paragraphs, " ".join(history)]))
    result = {
        "ruleId": _RULE["id"],
        "ruleIndex": 0,
        "level": _LEVELS[finding.severity],
        "message": _message(text),
        "locations": [{"physicalLocation": _location(finding)}],
        "properties": properties,
    }
    if (claim := finding.claim_with_fix) and not proof.has_a_failed_fix(finding):
        result["fixes"] = [_fix(claim, finding.title)]
    if has_baseline:
        result["baselineState"] = "unchanged" if finding.earlier_id else "new"
    return result


def _proof(whole: Proof) -> dict[str, Any]:
    """Returns a proof as the record has it, but with one entry for the runs that ended alike."""
    runs = [
        repeats.runs[0].model_dump(include={"side", "exit_code", "stopped_by"})
        | {"times": len(repeats.runs), "output": repeats.output}
        for repeats in proof.repeats_of(whole)
    ]
    return whole.model_dump() | {"runs": runs}


def _fix(claim: Claim, title: str) -> dict[str, Any]:
    """Returns the replacement of whole lines. A region without columns leaves the last break."""
    first, site = claim.start_line or 1, claim.replaced
    last = claim.end_line or first
    replacement: dict[str, Any] = {"deletedRegion": {"startLine": first, "endLine": last}}
    if claim.fix:
        line_break = "\r\n" if site and site.is_crlf else "\n"
        replacement["insertedContent"] = {"text": line_break.join(claim.fix_lines)}
    elif not site or site.after or site.has_final_newline:
        replacement["deletedRegion"] |= {"endLine": last + 1, "endColumn": 1}
    change = {"artifactLocation": _artifact(claim.path), "replacements": [replacement]}
    return {"description": _message(f"Fix: {title}"), "artifactChanges": [change]}


def _artifact(path: str) -> dict[str, str]:
    uri = quote(path, errors="replace")
    return {"uri": f"file://{uri}"} if uri[:1] == "/" else {"uri": uri, "uriBaseId": "SRCROOT"}


def _location(finding: Finding) -> dict[str, Any]:
    first = finding.start_line or 1
    region: dict[str, Any] = {"startLine": first, "endLine": finding.end_line or first}
    if finding.quote and not finding.removed and finding.since_then != "quote_gone":
        region["snippet"] = {"text": finding.quote}
    return {"artifactLocation": _artifact(finding.path), "region": region}


def _message(text: str) -> dict[str, str]:
    """Escapes what SARIF would read as a link or a placeholder."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": re.sub("[{}]", r"\g<0>\g<0>", text)}


def _line_hashes(record: DebateRecord, fingerprints: dict[str, str]) -> dict[str, str]:
    """Returns by id the one fingerprint that GitHub's code scanning uses.

    Ours stands in where GitHub's own is not known, and for a second finding on one line, which
    would otherwise be the same alert.
    """
    found, taken = dict(fingerprints), set[tuple[str, str]]()
    for finding in sorted(record.findings, key=lambda finding: finding.number):
        if finding.stands and finding.line_hash and (finding.path, finding.line_hash) not in taken:
            found[finding.id] = finding.line_hash
            taken.add((finding.path, finding.line_hash))
    return found


def _fingerprints(record: DebateRecord) -> dict[str, str]:
    """Returns by id a digest of each finding's path and code, without white space.

    The code is the whole lines where the diff has them, however much of them a model quoted.
    Findings on equal code are numbered from the top of the file, whatever their status.
    """
    diffs, seen, found = diffs_by_path(record), Counter[str](), {}
    verified = (finding for finding in record.findings if finding.verified)
    for finding in sorted(verified, key=lambda f: (f.start_line or 0, len(f.id), f.id)):
        shown = diffs[finding.path].new_lines if finding.path in diffs else {}
        numbers = range(first := finding.start_line or 0, (finding.end_line or first) + 1)
        is_shown = not finding.removed and all(number in shown for number in numbers)
        code = "".join(shown[number] for number in numbers) if is_shown else finding.quote
        key = f"{finding.path}\0{''.join(code.split())}"
        digest = sha256(key.encode(errors="replace")).hexdigest()[:32]
        seen[digest] += 1
        found[finding.id] = f"{digest}:{seen[digest]}"
    return found
