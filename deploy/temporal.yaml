# Temporal's dynamic configuration.

# Hands a round's turns straight back to the worker that scheduled them.
system.enableActivityEagerExecution:
  - value: true

# Shares a backlog of tasks among users and batches, by their fairness keys.
matching.enableFairness:
  - value: true
# Still hands out the tasks that were queued before fairness was turned on.
matching.enableMigration:
  - value: true
