"""The three classes of error, and which one a vendor's message belongs to."""

import errno
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from durable_debate.models.turn import ErrorKind

_LIMIT = (
    r"(?:rate|usage|session|weekly|hour)[ _-]?limit|too many requests|resource_exhausted"
    r"|(?:hit|reached) your [\w -]{0,20}limit|quota (?:exceeded|will reset)|exhausted your"
)
_BILLING = (
    r"insufficient[_ ](?:quota|credits|balance)|credit balance|payment required|billing_error"
)
_LOGIN = (
    r"not logged in|(?:invalid|incorrect)[ _]api[ _]key|api key (?:not valid|expired)"
    r"|unauthori[sz]ed|authentication|(?:log|sign) in again|missing environment variable"
)
_MODEL = r"model[^.\n]{0,80}(?:not[ _]found|does not exist|not supported)|entity was not found"
_TOO_LONG = r"context (?:window|length)|prompt is too long|exceeds the maximum length"
_STATUS = r'(?:status(?: code)?:?|API Error:|"code":)\s*([45]\d\d)\b'
_LIMIT_NOTICE = re.compile(
    r"(?:API Error\W.*(?:429|rate.?limit)|(?:error: )?(?:429|too many requests)\W"
    r"|(?:error: |claude (?:ai )?)?(?:rate|usage|session|weekly|\d-hour) limit (?:reached|exceeded)"
    r"|you(?:['’]ve| have) (?:hit|reached|exceeded) your [\w -]{0,20}(?:limit|quota))",
    re.I,
)
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_SPAN = r"(\d+(?:\.\d+)?)\s?(ms|[smhd])[a-z]*[,\s]*(?:and )?"


class AgentError(Exception):
    """`problem` and `remedy` are our words. `said` is the agent's, and never goes to a log."""

    def __init__(
        self,
        kind: ErrorKind,
        problem: str,
        remedy: str = "",
        said: str = "",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(problem)
        self.kind, self.problem, self.remedy = kind, problem, remedy
        self.said, self.retry_after = said, retry_after

    @classmethod
    def from_launch(cls, error: OSError, remedy: str) -> "AgentError":
        """A missing or broken program stays so. A machine that is out of resources may recover."""
        broken = error.errno in (errno.ENOENT, errno.EACCES, errno.ENOEXEC, errno.ENOTDIR)
        return cls("permanent" if broken else "transient", "could not start", remedy, str(error))

    @classmethod
    def from_fault(cls, error: Exception) -> "AgentError":
        return cls("transient", f"failed with {type(error).__name__}", "", str(error))

    def message(self, agent: str, where: str) -> str:
        said = " ".join(self.said.split())
        said = f"It said: {said[:600]}" if said else ""
        return " ".join(filter(None, [f"{agent} {self.problem} ({where}).", self.remedy, said]))


class TemperatureRefusedError(AgentError):
    """Some reasoning models take no temperature. The call can be made without one."""


def classify(
    said: str,
    *,
    status: int | None = None,
    model: str | None,
    login: str,
    retry_after: float | None = None,
) -> AgentError:
    """Goes by the HTTP status where one is known, else by the words. `login` is that remedy."""
    if status is None and (stated := re.search(_STATUS, said)):
        status = int(stated[1])

    def says(pattern: str) -> bool:
        return status in (None, 400) and bool(re.search(pattern, said, re.I))

    if status == 402 or says(_BILLING) or "insufficient_quota" in said:
        return AgentError("permanent", "is out of credit", "Check the account's billing.", said)
    if status == 429 or says(_LIMIT):
        wait = retry_after or seconds_until_reset(said, datetime.now(UTC))
        return AgentError("rate_limit", "is rate-limited", "", said, wait)
    if status == 403:
        return AgentError("permanent", "was denied access", f"If it is the login: {login}", said)
    if status == 401 or says(_LOGIN):
        return AgentError("permanent", "is not logged in", login, said)
    if status == 404 or says(_MODEL):
        remedy = "Name another with -a NAME:MODEL, or in the config."
        return AgentError("permanent", f"does not know the model {model}", remedy, said)
    if status == 413 or says(_TOO_LONG):
        remedy = "Shorten the question, or choose a model with more context."
        return AgentError("permanent", "cannot take a prompt this long", remedy, said)
    if status == 400 and "temperature" in said.lower():
        return TemperatureRefusedError("permanent", "refused the temperature", "", said)
    if status and status < 500 and status not in (408, 409, 425, 499):
        return AgentError("permanent", "refused the request", "Check its settings.", said)
    return AgentError("transient", "failed", "", said)


def is_limit_notice(text: str) -> bool:
    """Whether a "reply" is only a vendor's notice. An argument about rate limits is not."""
    text = text.strip()
    return len(text) < 400 and "ANSWER" not in text and bool(_LIMIT_NOTICE.match(text))


def seconds_until_reset(said: str, now: datetime) -> float | None:
    """Reads "|1760000400", "try again in 2h 5m" and "resets 3pm (Europe/Paris)"."""
    if epoch := re.search(r"\|(\d{10})\b", said):
        return max(int(epoch[1]) - now.timestamp(), 0) or None
    if spans := re.search(rf"(?:retry|again|resets?) (?:in|after) ((?:{_SPAN})+)", said, re.I):
        return sum(float(n) * _UNITS[unit] for n, unit in re.findall(_SPAN, spans[1].lower()))
    clock = re.search(
        r"(?:resets?|again)(?: at)? (\d\d?)(?::([0-5]\d))?\s?([ap])m(?: \(([\w/+-]+)\))?",
        said,
        re.I,
    )
    if not clock:
        return None
    local = now.astimezone()
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        local = now.astimezone(ZoneInfo(clock[4] or ""))
    hour = int(clock[1]) % 12 + (12 if clock[3].lower() == "p" else 0)
    reset = local.replace(hour=hour, minute=int(clock[2] or 0), second=0, microsecond=0)
    if reset < local - timedelta(minutes=10):  # A time just past means a late clock, not tomorrow.
        reset += timedelta(days=1)
    return max(reset.timestamp() - now.timestamp(), 0) or None
