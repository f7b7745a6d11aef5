"""Puts the API, the page and the guard together."""

import asyncio
import warnings
from collections.abc import Callable
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic.warnings import UnsupportedFieldAttributeWarning

from durable_debate.client.client import DebateClient
from durable_debate.web import api, errors, page
from durable_debate.web.access import Access
from durable_debate.web.feed import Feeds
from durable_debate.web.guard import Guard


def create_app(new_client: Callable[[], DebateClient], access: Access) -> FastAPI:
    """Returns the app. Serve it without proxy headers, which would name a false client."""
    # FastAPI causes this and hides it, but not for models that are built on their first use.
    warnings.simplefilter("ignore", UnsupportedFieldAttributeWarning)
    app = FastAPIOffline(
        title="durable-debate",
        summary="AI agents argue a question to a verdict.",
        version=version("durable-debate"),
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.new_client, app.state.access = new_client, access
    app.state.feeds, app.state.starting = Feeds(new_client), asyncio.Lock()
    app.include_router(api.router)
    app.include_router(page.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    app.add_middleware(Guard, access=access)
    for kind in errors.EXPLAINED:
        app.add_exception_handler(kind, errors.respond)
    return app
