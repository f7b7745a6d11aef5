"""AI agents argue a question to an honest verdict, in a Temporal workflow.

The names in `__all__`, and those of `durable_debate.patterns`, are public. All else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from durable_debate.client.client import DebateClient as DebateClient
    from durable_debate.engine.voting import tally as tally
    from durable_debate.models.config import DebateConfig as DebateConfig
    from durable_debate.models.config import DebateTopic as DebateTopic
    from durable_debate.models.fork import ForkOptions as ForkOptions
    from durable_debate.models.record import DebateRecord as DebateRecord
    from durable_debate.models.record import DebateResult as DebateResult
    from durable_debate.models.review_request import ReviewRequest as ReviewRequest
    from durable_debate.parsing.stance import read_stance as read_stance
    from durable_debate.service.encryption_plugin import EncryptionPlugin as EncryptionPlugin
    from durable_debate.service.plugin import DebatePlugin as DebatePlugin
else:
    # Loaded on first use, so that `debate list` and the workflow sandbox load only what they need.
    _MODULES = {
        "DebateClient": "client.client",
        "DebateConfig": "models.config",
        "DebatePlugin": "service.plugin",
        "DebateRecord": "models.record",
        "DebateResult": "models.record",
        "DebateTopic": "models.config",
        "EncryptionPlugin": "service.encryption_plugin",
        "ForkOptions": "models.fork",
        "ReviewRequest": "models.review_request",
        "read_stance": "parsing.stance",
        "tally": "engine.voting",
    }
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
