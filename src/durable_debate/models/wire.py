"""The names and limits that workers and clients of every version must agree on."""

from datetime import timedelta

PLAN_DEBATE = "plan_debate"
TAKE_TURN = "take_debate_turn"
COLLECT_TURN = "collect_debate_turn"
SAVE_RECORD = "save_debate_record"
READ_VERDICT = "read_debate_verdict"
PREPARE_REVIEW = "prepare_debate_review"
PREPARE_TEST = "prepare_debate_test"
RUN_SCRIPT = "run_debate_script"
MASK_REMARK = "mask_debate_remark"
READ_BATCH_PAGE = "read_debate_batch_page"
SAVE_BATCH_RESULTS = "save_debate_batch_results"
SAVE_BATCH_STATE = "save_debate_batch_state"
COPY_BATCH_FILES = "copy_debate_batch_files"
SUM_UP_DEBATE = "sum_up_debate"
ASK_WORKFLOW, PLAN_ASK, SAVE_ASK = "DebateAsk", "plan_debate_ask", "save_debate_ask"

MEMO = "debate"
"""The key of the memo that holds a debate's summary."""

BY_PROTOCOL, BY_OUTCOME = "DebateProtocol", "DebateOutcome"
BY_USER, BY_SESSION = "DebateUserId", "DebateSessionId"
SEARCH_ATTRIBUTES = (BY_PROTOCOL, BY_OUTCOME, BY_USER, BY_SESSION)

HEARTBEAT_TIMEOUT = timedelta(seconds=4)
"""How long a worker's death goes unnoticed. Less would take a busy machine for a dead one."""
CLUSTER_HEARTBEAT_TIMEOUT = timedelta(seconds=15)
"""That of a turn on a cluster, where beats are billed, and a stall looks like a death."""
ERRAND_TIMEOUT = timedelta(seconds=10)
"""A task queue that has not taken an errand by then is assumed to have no worker."""

TURN_STOPPED = "stopped"
"""The type of the error by which a cancelled turn reports what it had used."""
