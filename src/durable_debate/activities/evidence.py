"""A turn's evidence: what its seat is shown and may read, and the check of what it quotes."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TypeVar

from durable_debate.agents.agent import Call
from durable_debate.citations.checking import QuoteChecker
from durable_debate.citations.markup import for_peers
from durable_debate.engine.cost import prompt_tokens
from durable_debate.engine.window import BYTES_IN_A_TOKEN, room_for_material
from durable_debate.files.material import numbered_material, texts_in
from durable_debate.models.config import Attachment
from durable_debate.models.evidence import Citation, RepoAccess, ToolCall
from durable_debate.models.review import Claim, Excerpt
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn import Turn, TurnRequest
from durable_debate.review.placing.excerpts import ExcerptFinder
from durable_debate.snapshots.copies import read_only_copy
from durable_debate.snapshots.store import Snapshots
from durable_debate.tools.toolbox import MAX_BYTES, MAX_CALLS, Toolbox, file_list

_LEAST_RESULT_TOKENS = 1_000
_LIST_BYTES, _SMALL_LIST_BYTES = 8_000, 1_200
E = TypeVar("E", bound=Excerpt)

_QUOTE_CHARS, _MOST_HINTS = 2_000, 10
_CITED_BYTES = 24_000
"""Citations travel in the workflow's history. Past this, only the start of each quote does."""


class Evidence:
    """Takes a request whose texts are whole. Making one and checking quotes block."""

    def __init__(self, request: TurnRequest, snapshots: Snapshots) -> None:
        self._request, self._snapshots = request, snapshots
        self._files = texts_in(request.material.text)
        self._snapshot = snapshots.open(request.snapshot) if request.snapshot else None
        sources = [source for source in (self._snapshot, self._files) if source]
        self.checker = QuoteChecker(*sources) if sources else None
        self._calls, self._bytes = _tool_limits(request)

    @property
    def access(self) -> RepoAccess | None:
        """How the seat can read the repository in this turn, if it can."""
        access = self._request.seat.repo_access if self._request.may_read else None
        return None if access == "tools" and not self._calls else access

    @property
    def file_list(self) -> str:
        """For a seat that cannot look for itself."""
        if not (self._snapshot and self._request.may_read) or self.access:
            return ""
        small = self._request.seat.small
        return file_list(self._snapshot, _SMALL_LIST_BYTES if small else _LIST_BYTES)

    @property
    def notices(self) -> list[str]:
        seat = self._request.seat
        lacks_room = self._request.may_read and seat.repo_access and not self.access
        return [f"The budget left {seat.name} no room to read files."] if lacks_room else []

    def shown(self) -> TurnRequest:
        """Returns the request with its material numbered, and each earlier quote marked."""
        request = self._request
        if not (checker := self.checker):
            return request
        turns = [
            turn.copy_with(text=for_peers(turn.text, checker.check_reply(turn.text)))
            for turn in request.quotes
        ]
        if request.whole_material:  # A diff has line numbers of its own.
            return request.copy_with(quotes=turns)
        files = [Attachment.model_construct(name=n, text=t) for n, t in self._files.items()]
        numbered, room = StoredText(text=numbered_material(files)), room_for_material(request.seat)
        fits = room is None or numbered.inline_bytes + request.question.inline_bytes <= room
        material = numbered if fits and not request.seat.small else request.material
        return request.copy_with(quotes=turns, material=material)

    @asynccontextmanager
    async def opened(self, call: Call, on_read: Callable[[ToolCall], None]) -> AsyncIterator[Call]:
        """Lends the call its way into the repository."""
        if self._snapshot and self.access == "folder":
            async with read_only_copy(self._snapshot, self._snapshots.copies) as folder:
                yield replace(call, repo_folder=folder)
        elif self._snapshot and self.access == "tools":
            limits = {"max_calls": self._calls, "max_bytes": self._bytes}
            yield replace(call, toolbox=Toolbox(self._snapshot, on_call=on_read, **limits))
        else:
            yield call

    def checked(self, turn: Turn) -> Turn:
        """Returns the turn with each of its quotes looked up."""
        turn = turn.copy_with(citations=self._citations(turn.text))
        if not (whole := self._request.whole_material):
            return turn
        finder = ExcerptFinder(self._snapshot, texts_in(whole.text))

        def located(entry: E) -> E:
            place = finder.find(entry.path, entry.quote, line := entry.start_line)
            if not place.verified and (chosen := self._line_chosen(place.path, line)):
                place = finder.find(*chosen, line)
            return entry.copy_with(**dict(place) | {"quote": _whole_lines(place.quote)})

        # Where its JSON is broken, its quotes are still somewhere in its text.
        text = turn.text.replace("\\n", "\n").replace('\\"', '"')

        def with_hints(claim: Claim) -> Claim:
            """Adds what a later review, or a repair, needs to find the claim's code."""
            like = None if claim.verified else finder.nearest(claim.path, claim.quote or text)
            return claim.copy_with(file_digest=finder.digest(claim.path), nearest=like)

        claims = turn.claims and [with_hints(located(claim)) for claim in turn.claims]
        claims = claims and _under_their_titles(claims, self._request.misquoted)
        nearest = [claim.nearest for claim in claims or ()]
        nearest += [finder.nearest("", text)] if turn.unread_because else []
        return turn.copy_with(
            claims=claims,
            nearest=list(dict.fromkeys(filter(None, nearest)))[:_MOST_HINTS],
            checks=turn.checks and [located(check) for check in turn.checks],
        )

    def _line_chosen(self, path: str, line: int | None) -> tuple[str, str] | None:
        """Returns the path and text of a line that a repair showed, and its reply names."""
        shown = self._request.nearest if self._request.misquoted else []
        fitting = [lines for lines in shown if line in lines.numbered_lines]
        if len({lines.path for lines in fitting}) > 1:
            fitting = [lines for lines in fitting if lines.path == path]
        return (fitting[0].path, fitting[0].numbered_lines[line]) if fitting and line else None

    def _citations(self, text: str) -> list[Citation]:
        room, citations = _CITED_BYTES, []
        for citation in self.checker.check_reply(text) if self.checker else ():
            room -= len(citation.quote.encode())
            citations.append(citation.copy_with(quote=citation.quote[: None if room > 0 else 100]))
        return citations


def _under_their_titles(repairs: list[Claim], misquoted: list[Claim]) -> list[Claim]:
    """Gives a repair's findings the titles that they had, where the seat has reworded them."""
    given = {repair.title for repair in repairs}
    left = [claim for claim in misquoted if claim.title not in given]
    known, titled = {claim.title for claim in misquoted}, []
    for repair in repairs:
        if left and repair.title not in known:
            near = (claim for claim in left if claim.nearest and claim.nearest.overlaps(repair))
            left.remove(meant := next(near, left[0]))
            repair = repair.copy_with(title=meant.title)
        titled.append(repair)
    return titled


def _whole_lines(quote: str) -> str:
    """Cuts a long quote at the end of a line, so that a later review can still find it."""
    cut = quote[:_QUOTE_CHARS]
    return quote if cut == quote else cut.rpartition("\n")[0] or cut


def _tool_limits(request: TurnRequest) -> tuple[int, int]:
    """Returns the most calls and bytes. Each call sends the prompt, and all that was read, anew."""
    prompt, window = prompt_tokens(request), request.seat.context_tokens
    calls, tokens = MAX_CALLS, MAX_BYTES // BYTES_IN_A_TOKEN
    if window:
        tokens = min(tokens, max(window - prompt, 0) // 2)
    if (share := request.reading_tokens) is not None:
        while calls and calls * (prompt + calls * _LEAST_RESULT_TOKENS) > share:
            calls -= 1
        tokens = min(tokens, share // (calls or 1) - prompt)
    return calls if tokens > 0 else 0, tokens * BYTES_IN_A_TOKEN
