"""Reads an uploaded file as `-f` reads a named one."""

import io

from durable_debate.files.reading import UnusableError, read_stream
from durable_debate.models.config import Attachment
from durable_debate.models.errors import BadInputError
from durable_debate.reports.remedies import reword
from durable_debate.system.files import decode
from durable_debate.web.bodies import Uploaded


def read_upload(name: str, content: bytes) -> Uploaded:
    """Returns the text of a PDF, or of a text file in any encoding. It blocks."""
    notices: list[str] = []
    try:
        text = read_stream(io.BytesIO(content), lambda data: decode(data, None, notices.append))
    except UnusableError as error:
        raise BadInputError(f"{name} {error}.") from None
    if not text.strip():
        raise BadInputError(f"{name} is empty, so there is nothing to attach.")
    notices = [f"{name} {reword(notice, 'http')}" for notice in notices]
    return Uploaded(file=Attachment(name=name, text=text), notices=notices)
