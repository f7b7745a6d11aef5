"""How errors become responses: the cause, and a remedy in the caller's own terms."""

import json
from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from durable_debate.models.errors import (
    BadInputError,
    ClosedDebateError,
    DebateError,
    OpenDebateError,
    explain,
    explain_fault,
)
from durable_debate.models.frozen import Frozen
from durable_debate.models.messages import phrases_of
from durable_debate.records.store import UnknownDebateError
from durable_debate.reports.remedies import reword
from durable_debate.web.rendering import page

_STATUSES: dict[type[Exception], int] = {
    UnknownDebateError: 404,
    ClosedDebateError: 409,
    OpenDebateError: 409,
    BadInputError: 422,
    DebateError: 503,
    OSError: 503,
}
EXPLAINED = (*_STATUSES, ValidationError, RequestValidationError, HTTPException)


class Problem(Frozen):
    detail: str
    """The cause and the remedy. A fault in a field starts with the field's name."""


def problem(
    request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    """Returns an error as a page for a browser, and as JSON for all others."""
    is_a_visit = request.headers.get("accept", "").startswith("text/html")
    is_the_page = is_a_visit or request.headers.get("debate-surface") == "page"
    codes = [phrase.code for phrase in phrases_of(detail)]
    detail = reword(detail, "page" if is_the_page else "http")
    detail = detail.encode(errors="backslashreplace").decode()
    if is_a_visit:
        response = page(request, "sign_in" if status == 401 else "problem", detail=detail)
        response.status_code = status
        response.headers.update(headers or {})
        return response
    # The page's scripts tell errors apart by their codes.
    body = {"detail": detail, "codes": codes} if is_the_page else {"detail": detail}
    return Response(json.dumps(body) + "\n", status, headers, "application/json")


async def respond(request: Request, error: Exception) -> Response:
    """Returns the response for an error of a kind in `EXPLAINED`."""
    match error:
        case HTTPException(detail="Not Found" | "Method Not Allowed"):
            route = f"{request.method} {request.scope['path']}"
            detail = f"there is no route {route}. /docs lists the routes."
            return problem(request, error.status_code, detail, error.headers)
        case HTTPException():
            return problem(request, error.status_code, error.detail, error.headers)
        case RequestValidationError(body=bytes()):
            return problem(request, 415, "send the body as `Content-Type: application/json`.")
        case RequestValidationError():
            fault = error.errors()[0]
            if fault["type"] == "json_invalid":
                where = f"{fault['ctx']['error']} at character {fault['loc'][-1]}"
                return problem(request, 422, f"the body is not JSON: {where}.")
            # The default message shows a regular expression.
            if fault["loc"] == ("header", "last-event-id"):
                return problem(request, 422, "Last-Event-ID: send the `id` of an event, unchanged.")
            # The path starts with "body", "query" or the like. Show that only if nothing follows.
            is_a_key = fault["type"] == "unknown_key"
            path = fault["loc"][1:] if len(fault["loc"]) > 1 or is_a_key else fault["loc"]
            return problem(request, 422, explain_fault(fault | {"loc": path}))
        case ValidationError():
            return problem(request, 422, explain(error))
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return problem(request, status, str(error))
