"""How a debate is found in Temporal: its memo, and Keyword attributes if they are registered."""

MEMO = "debate"
"""It holds the debate's summary."""

PROTOCOL, OUTCOME = "DebateProtocol", "DebateOutcome"
USER, SESSION = "DebateUserId", "DebateSessionId"
ALL = (PROTOCOL, OUTCOME, USER, SESSION)
