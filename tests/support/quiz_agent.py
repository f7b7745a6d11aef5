"""A command agent that does what its question says, and logs each call.

In "name=q1 says=1,2,2 then=2 gate=g", each of the seats a, b and c opens with its entry of `says`,
and answers `then` in later rounds. With `gate`, it first waits for a file of that name, and with
`needs`, it fails for good unless there is one.
"""

# It is started for every call, and `re` and `pathlib` would double what that takes.
import os
import sys
import time

words = (word.partition("=") for word in sys.stdin.read().replace("?", " ").split())
orders = {name.lstrip("\"'`“"): value for name, _, value in words if value}
seat, stage = os.environ["DEBATE_SEAT"], os.environ["DEBATE_STAGE"]
with open("quiz.log", "a") as log:
    log.write(f"{orders.get('name')} {seat} {stage}\n")
while "gate" in orders and not os.path.exists(orders["gate"]):
    time.sleep(0.05)
if "needs" in orders and not os.path.exists(orders["needs"]):
    print("out of credit", file=sys.stderr)
    sys.exit(2)
says = orders.get("says", "1").split(",")
opening = says["abc".index(seat) % len(says)]
print(f"Because.\nANSWER: {opening if stage == 'opening' else orders.get('then', opening)}")
