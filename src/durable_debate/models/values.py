"""The values that configs and protocols are made of, with their limits."""

import re
import sys
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

MIN_SEATS, DEFAULT_SEATS, MAX_SEATS = 2, 3, 8
MAX_ROUNDS = 20
DAY = 86_400

Tier = Literal["small", "medium", "large"]
Reasoning = Literal["off", "low", "medium", "high"]
Consensus = Literal["unanimous", "majority", "off"]
Resolution = Literal["moderator", "voting", "synthesis"]
Tone = Literal["respectful", "spirited", "heated"]
VoteRule = Literal["plurality", "confidence", "borda", "condorcet"]
BALLOT_RULES = {"borda": "borda", "condorcet": "schulze"}
"""The count for each rule that needs ballots. Schulze elects any Condorcet winner."""

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": DAY}
_SPAN = r"(\d+(?:\.\d+)?)\s*([smhd]?)\s*"


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not re.fullmatch(rf"(?>{_SPAN})+", value.strip()):
        raise ValueError(f"should be a duration such as 90s, 10m or 1h30m, not {value!r}")
    return sum(float(n) * _SECONDS_IN[unit or "s"] for n, unit in re.findall(_SPAN, value))


def _is_countable(tokens: int) -> int:
    if tokens > sys.float_info.max:
        raise ValueError("it is too large. For no limit, leave it out")
    return tokens


Tokens = Annotated[int, AfterValidator(_is_countable)]
Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0, le=365 * DAY)]
Temperature = Annotated[float, Field(ge=0, le=2)]
WordLimit = Annotated[int, Field(ge=10, le=20_000)]
MaxTokens = Annotated[int, Field(ge=1, le=1_000_000)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Rounds = Annotated[int, Field(ge=0, le=MAX_ROUNDS)]
SeatCount = Annotated[int, Field(ge=MIN_SEATS, le=MAX_SEATS)]
PerspectiveText = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)
]


def check_size(what: str, text: str, limit: int) -> None:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise ValueError(f"{what} is not valid UTF-8 text") from None
    if size > limit:
        raise ValueError(f"{what} has {size:,} bytes; the limit is {limit:,}")
