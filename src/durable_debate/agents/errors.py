"""The errors of a call to an agent, and which one a vendor's message stands for."""

import errno
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from durable_debate.models.messages import coded, flag, join
from durable_debate.models.turn import ErrorKind

_LIMIT = (
    r"(?:rate|usage|session|weekly|hour)[ _-]?limit|too many requests|resource_exhausted"
    r"|(?:hit|reached) your [\w -]{0,20}limit|quota (?:exceeded|will reset)|exhausted your"
)
_DAILY = r"daily quota|(?-i:PerDay)"
_NO_CREDIT = (
    r"insufficient[_ ](?:quota|credits|balance)|credit balance|payment required|billing_error"
    r"|quota exceeded\. check your plan and billing|out of credits|upgrade to plus"
    r"|spend(?:ing)? (?:cap|limit)|specified (?:workspace )?api usage limits"
    r"|prepayment[\w ]{0,20}depleted"
)
_NO_QUOTA = r"\blimit: 0\b(?![.,]\d)"
_REFUSAL = (
    r"safeguards flagged|flagged for possible|(?:prompt|response|request) (?:was|is) blocked"
    r"|blocked (?:the )?prompt|content[ _](?:filter|policy|management policy)"
    r"|violat\w+ (?:our|the) usage polic|(?-i:\b(?:SAFETY|PROHIBITED_CONTENT|BLOCKLIST)\b)"
)
# codex words every 500 as "high demand, which may cause temporary errors".
_OVERLOAD = r"overloaded|at capacity|high demand(?!, which)|service unavailable"
_LOGIN = (
    r"not logged in|(?:invalid|incorrect)[ _]api[ _]key|api key (?:not valid|expired)"
    r"|unauthori[sz]ed|authentication|(?:log|sign) in again|missing environment variable"
)
_MODEL = (
    r"model[^\n]{0,80}(?:not[ _]found|does not exist|no longer available|retired|deprecated)"
    r"|model[^.\n]{0,80}is not supported when|entity was not found|not a valid model"
    r"|unsupported model|model is not supported"
)
_REASONING = r"thinking[ _.]?(?:level|budget|type|config)|reasoning[ _.]effort"
_TOO_LONG = (
    r"context (?:window|length|is too large)|prompt is too long"
    r"|exceeds the (?:maximum length|model's prompt budget)"
)
_STATUS = r'(?:status(?: code)?:?|API Error:|"code":|^(?=\d{3} ))\s*([45]\d\d)\b'
_LIMIT_NOTICE = re.compile(
    r"(?:API Error\W.*(?:429|rate.?limit)|(?:error: )?(?:429|too many requests)\W"
    r"|(?:error: |claude (?:ai )?)?(?:rate|usage|session|weekly|\d-hour) limit (?:reached|exceeded)"
    r"|you(?:['’]ve| have) (?:hit|reached|exceeded) your [\w -]{0,20}(?:limit|quota))",
    re.I,
)
_DATED = r"(?:again|resets?) (?:at|on) (\w{3})\w* (\d\d?)\w*,? (\d{4}),? (\d\d?:\d\d)\s?([ap]m)"
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_SPAN = r"(\d+(?:\.\d+)?)\s?(ms|[smhd])[a-z]*[,\s]*(?:and )?"


class AgentError(Exception):
    """A call to an agent failed.

    `kind` decides whether it is retried. `problem` and `remedy` are our words. `said` is the
    agent's own, and never goes to a log.
    """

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
        """Returns the error for a program that could not start.

        It is permanent if the program is missing or broken. A lack of resources may pass.
        """
        broken = error.errno in (errno.ENOENT, errno.EACCES, errno.ENOEXEC, errno.ENOTDIR)
        return cls("permanent" if broken else "transient", "could not start", remedy, str(error))

    @classmethod
    def from_fault(cls, error: Exception) -> "AgentError":
        return cls("transient", f"failed with {type(error).__name__}", "", str(error))

    def message(self, agent: str, where: str) -> str:
        said = " ".join(self.said.split())
        said = f"It said: {said[:600]}" if said else ""
        problem = f"{agent} {self.problem} ({where})."
        return join(" ", filter(None, [problem, self._remedy_for(agent), said]))

    def _remedy_for(self, agent: str) -> str:
        return self.remedy


class UnknownModelError(AgentError):
    """The vendor has no model of that name."""

    def __init__(self, model: str | None, said: str) -> None:
        super().__init__("permanent", f"does not know the model {model}", model_remedy(), said)

    def _remedy_for(self, agent: str) -> str:
        return model_remedy(agent)


class OptionRefusedError(AgentError):
    """The model does not take one option of a request. The call can be made without it."""

    def __init__(self, option: str, said: str) -> None:
        super().__init__("permanent", f"refused the {option}", "", said)
        self.option = option


class BadRequestError(AgentError):
    """The vendor turned the request down for a reason that has no class of its own."""

    def __init__(self, said: str) -> None:
        super().__init__("permanent", "refused the request", "Check its settings.", said)


class NotLoggedInError(AgentError):
    """The agent has no login, or the vendor does not accept it. `login` says how to log in."""

    def __init__(self, login: str, said: str) -> None:
        super().__init__("permanent", "is not logged in", login, said)


class OverloadError(AgentError):
    """The vendor is too busy. It is waited out like a rate limit, with longer pauses."""


class OutOfTokensError(AgentError):
    """Thinking used up the token limit before any reply. Asked again, it would do the same."""

    def __init__(self, said: str = "") -> None:
        remedy = "Raise " + flag("max_tokens") + ", or lower " + flag("reasoning") + "."
        super().__init__("permanent", "spent all its tokens on thinking", remedy, said)


class SignInEndedError(AgentError):
    """Google does not serve the account that gemini is signed in to."""

    WORDS = re.compile(r"no longer supported for Gemini Code Assist[^\n]{0,200}", re.I)

    def __init__(self, said: str) -> None:
        remedy = (
            "In June 2026 Google moved free, Pro and Ultra accounts to Antigravity CLI. Set "
            "GEMINI_API_KEY, or use Vertex AI. For Code Assist Standard or Enterprise, set "
            "GOOGLE_CLOUD_PROJECT."
        )
        super().__init__("permanent", "can no longer use a personal Google sign-in", remedy, said)


def refusal(said: str) -> AgentError:
    """Returns the error for a prompt that the model, or the vendor's filter, declined."""
    remedy = "It was not sent again. Reword the question, or choose another agent."
    return AgentError("permanent", "refused to answer", remedy, said)


def naming_a_model(agent: str) -> str:
    """Returns the words that say how to seat an agent with a model of one's choice."""
    return coded("seat_model", f"with -a {agent}:MODEL", agent=agent)


def model_remedy(agent: str = "NAME") -> str:
    return (
        "It may be retired. Name another "
        + naming_a_model(agent)
        + " (for the moderator, "
        + flag("moderator")
        + f" {agent}:MODEL), or change `model` under [agents.{agent}] in the config."
    )


def classify(
    said: str,
    *,
    status: int | None = None,
    model: str | None,
    login: str,
    retry_after: float | None = None,
) -> AgentError:
    """Returns the error that a vendor's message stands for. `login` is the remedy for a 401.

    The HTTP status decides where one is known, but for the errors that vendors send as a 429
    although no wait would mend them.
    """
    if status is None and (stated := re.search(_STATUS, said)):
        status = int(stated[1])

    def says(pattern: str, *also_with: int) -> bool:
        return status in (None, 400, *also_with) and bool(re.search(pattern, said, re.I))

    if SignInEndedError.WORDS.search(said):
        return SignInEndedError(said)
    wait = retry_after or seconds_until_reset(said, datetime.now(UTC))
    # A plan's limit that names its end may advertise a dearer plan too.
    if status == 402 or (says(_NO_CREDIT, 403, 429) and not (says(_LIMIT) and wait)):
        return AgentError("permanent", "is out of credit", "Check the account's billing.", said)
    if says(_NO_QUOTA, 429):
        choices = flag("tier") + " medium, name another, or turn on billing."
        remedy: str = "Its plan lacks that model. Try " + choices
        return AgentError("permanent", f"has no quota for the model {model}", remedy, said)
    if status == 413 or says(_TOO_LONG) or says("request too large", 429):
        remedy = "Shorten the question, or choose a model with more context."
        return AgentError("permanent", "cannot take a prompt this long", remedy, said)
    if says(_REFUSAL, 403):
        return refusal(said)
    if status == 429 or says(_LIMIT):
        if says(_DAILY, 429):  # The wait that comes with it is that of the limit for a minute.
            wait = max(wait or 0, _seconds_until_quota_day(datetime.now(UTC)))
        return AgentError("rate_limit", "is rate-limited", "", said, wait)
    if status in (503, 529) or says(_OVERLOAD, 500):
        return OverloadError("rate_limit", "is overloaded", "", said, wait)
    if status == 403:
        return AgentError("permanent", "was denied access", f"If it is the login: {login}", said)
    if status == 401 or says(_LOGIN):
        return NotLoggedInError(login, said)
    if status in (400, 422) and "temperature" in said.lower():
        return OptionRefusedError("temperature", said)
    if status in (400, 422) and re.search(_REASONING, said, re.I):
        return OptionRefusedError("reasoning", said)
    if status == 400 and "cache_control" in said:
        return OptionRefusedError("cache", said)
    if status == 404 or says(_MODEL):
        return UnknownModelError(model, said)
    if status and status < 500 and status not in (408, 409, 425, 499):
        return BadRequestError(said)
    return AgentError("transient", "failed", "", said)


def is_limit_notice(text: str) -> bool:
    """Whether a "reply" is only a vendor's notice. An argument about rate limits is not."""
    text = text.strip()
    return len(text) < 400 and "ANSWER" not in text and bool(_LIMIT_NOTICE.match(text))


def seconds_until_reset(said: str, now: datetime) -> float | None:
    """Reads "|1760000400", "in 2h 5m", "resets 3pm (Europe/Paris)", "at Dec 26th, 2026 1:19 AM"."""
    if epoch := re.search(r"\|(\d{10})\b", said):
        return max(int(epoch[1]) - now.timestamp(), 0) or None
    if spans := re.search(rf"(?:retry|again|resets?) (?:in|after) ((?:{_SPAN})+)", said, re.I):
        return sum(float(n) * _UNITS[unit] for n, unit in re.findall(_SPAN, spans[1].lower()))
    if dated := re.search(_DATED, said, re.I):
        with suppress(ValueError):  # The CLI that says it runs here, and so uses our time zone.
            reset = datetime.strptime(" ".join(dated.groups()), "%b %d %Y %I:%M %p").astimezone()
            return max(reset.timestamp() - now.timestamp(), 0) or None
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


def _seconds_until_quota_day(now: datetime) -> float:
    """Returns the wait until Google's daily quotas reset, at midnight Pacific time."""
    pacific = now.astimezone(ZoneInfo("America/Los_Angeles"))
    midnight = (pacific + timedelta(days=1)).replace(hour=0, minute=0, second=0, microsecond=0)
    return midnight.timestamp() - now.timestamp()
