"""A command agent that follows the script named by its model, and logs each call.

A script maps patterns for "seat/stage/round" to a step, or to a list with one step for each
call. The first pattern that fits wins. A step is the reply, or an object with any of:

    grandchild  start a sleeping child first; if "detached", in a session of its own
    early       text to print before waiting
    gate        wait until a file of this name is in the script's folder
    sleep       wait so many seconds, or a time between two that the call decides
    rank        "shown", or "own": vote for the proposals as listed, or for its own first
    rate        scores for the drafts that start with each of some words
    text        in which {seat}, {stage} and {round} are filled in
    signed      begin with a word that no other call has, and log the moment of exit
    stderr, exit
    fill        write as much as max_tokens allows
    pad         begin with so many bytes that no other reply has
    flood       print for ever
"""

# The tests start this program thousands of times, and `json`, `re` and `pathlib` would more than
# double what that takes. So it imports what only some steps need where they need it.
import os
import sys
import time
from _json import encode_basestring_ascii, make_scanner


class _JsonSettings:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


def read_json(path):
    with open(path, "rb") as file:
        return make_scanner(_JsonSettings)(file.read().decode().lstrip(), 0)[0]


def as_json(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{as_json(key)}:{as_json(value[key])}" for key in value) + "}"
    return encode_basestring_ascii(value) if isinstance(value, str) else str(value)


def fits(text, pattern):
    """As `fnmatch` has it."""
    if "[" in pattern or "?" in pattern:
        from fnmatch import fnmatch

        return fnmatch(text, pattern)
    start, star, rest = pattern.partition("*")
    if not star:
        return text == start
    ends = (text[place:] for place in range(len(start), len(text) + 1))
    return text.startswith(start) and any(fits(end, rest) for end in ends)


def lines_like(pattern):
    import re

    return re.findall(pattern, prompt, re.M)


folder = f"scripts/{os.environ['DEBATE_MODEL']}"
seat, stage, round = (os.environ[f"DEBATE_{name}"] for name in ("SEAT", "STAGE", "ROUND"))
key, prompt = f"{seat}/{stage}/{round}", sys.stdin.read()
script = read_json(f"{folder}/script.json")
step = next((step for pattern, step in script.items() if fits(key, pattern)), "SAME: none")
if isinstance(step, list):
    calls = [f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(".call")]
    earlier = sum(read_json(path)["key"] == key for path in calls)
    step = step[min(earlier, len(step) - 1)]
if isinstance(step, str):
    step = {"text": step}

pids = [os.getpid()]
if step.get("grandchild"):
    import subprocess

    sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
    pids.append(subprocess.Popen(sleeper, start_new_session=step["grandchild"] == "detached").pid)
call = {"key": key, "seat": seat, "stage": stage, "round": int(round), "prompt": prompt}
call_id = f"{time.time_ns()}-{os.getpid()}"
with open(draft := f"{folder}/{call_id}", "wb") as file:
    file.write(as_json(call | {"id": call_id, "pids": pids, "env": dict(os.environ)}).encode())
os.rename(draft, f"{draft}.call")

if step.get("signed"):
    print(call_id, end="\n\n")
print(step.get("early", ""), end="", flush=True)
if isinstance(pause := step.get("sleep", 0), list):
    import zlib

    pause = pause[0] + (pause[1] - pause[0]) * zlib.crc32(prompt.encode()) / 2**32
time.sleep(pause)
while "gate" in step and not os.path.exists(f"{folder}/{step['gate']}"):
    time.sleep(0.05)
while step.get("flood"):
    print("and on " * 1000)
if step.get("fill"):
    print("abc " * (int(os.environ["DEBATE_MAX_TOKENS"]) - 10), end="")
if "pad" in step:
    print(
        (f"- {key} has a point to make, and makes it at length. " * 8 + "\n") * (step["pad"] // 450)
    )
if "rank" in step:
    shown = dict(lines_like(r"^- (P\d+): (.*)"))
    own = script[f"{seat}/opening/*"] if step["rank"] == "own" else ""
    order = sorted(shown, key=lambda label: f"ANSWER: {shown[label]}" not in own)
    print("RANKING:", " > ".join(order))
for label, opening in lines_like(r"^(D\d+) .*\n(> .*)") if "rate" in step else ():
    score = next(score for mark, score in step["rate"].items() if mark in opening)
    print(f"SCORE: {label} = {score} | Worth {score}.")
text = step.get("text", "").replace("{seat}", seat).replace("{stage}", stage)
print(text.replace("{round}", round), end="")
print(step.get("stderr", ""), end="", file=sys.stderr)
if step.get("signed"):
    print(flush=True)
    os.symlink(str(time.time_ns()), f"{draft}.exit")
    os._exit(0)
sys.exit(step.get("exit", 0))
