"""Applies a calibration to a debate, or says why it does not hold there."""

from typing import Any

from durable_debate.engine.calibration import form_mismatch, panel_mismatch, seated
from durable_debate.models.calibration import CALIBRATION_VERSION
from durable_debate.models.config import DebateConfig, SeatConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.plan import Plan
from durable_debate.planning.kind import planning_for
from durable_debate.protocols import catalog


def with_calibrated_defaults(config: DebateConfig) -> DebateConfig:
    """Returns the config with a calibration's defaults: the opening vote of its panel."""
    if not (calibration := config.calibration):
        return config
    # A seat is named after its perspective, which its weight was measured with.
    known = {name: name for name in catalog.perspectives()}
    panel = [
        SeatConfig(agent=seat.agent, model=seat.model, perspective=known.get(seat.name))
        for seat in calibration.seats
    ]
    defaults: dict[str, Any] = {"agents": panel, "rounds": 0, "resolution": "voting"}
    given = {key for key, value in config.explicit_fields().items() if value != []}
    return config.copy_with(**{key: value for key, value in defaults.items() if key not in given})


def with_calibration(plan: Plan) -> Plan:
    """Takes a plan whose seats are resolved. Raises `BadInputError` if it cannot be weighed."""
    if not (calibration := plan.options.calibration):
        return plan
    options = plan.options
    is_a_vote = (options.resolution, options.vote_rule) == ("voting", "plurality")
    if calibration.version > CALIBRATION_VERSION:
        raise BadInputError("calibration: a later version wrote it. Upgrade durable-debate.")
    if not is_a_vote or plan.judges or plan.output or not planning_for(options).has_an_answer:
        raise BadInputError(
            "calibration: it weighs a plain vote on one answer, so it cannot go with a moderator, "
            "judges, a vote rule, a schema or a review."
        )
    choices = len(options.choices or ())
    if reason := panel_mismatch(calibration, plan.seats) or form_mismatch(calibration, choices):
        raise BadInputError(f"calibration: {reason}. Fit another with `debate eval`.")
    return plan.copy_with(calibration=seated(calibration, plan.seats).for_plan())
