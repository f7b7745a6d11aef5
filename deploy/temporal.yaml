# Temporal's dynamic configuration.

# Hands a round's turns straight back to the worker that scheduled them.
system.enableActivityEagerExecution:
  - value: true
