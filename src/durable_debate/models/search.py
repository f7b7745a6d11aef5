"""The Keyword search attributes that a debate sets, on a server where they are registered."""

PROTOCOL, OUTCOME = "DebateProtocol", "DebateOutcome"
USER, SESSION = "DebateUserId", "DebateSessionId"
ALL = (PROTOCOL, OUTCOME, USER, SESSION)
