"""All that the Debate workflow does to the outside world: plan, take a turn, save a record."""
