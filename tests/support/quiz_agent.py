"""A command agent that does what its question says, and logs each call.

In "name=q1 says=1,2,2 then=2 gate=g", each of the seats a, b and c opens with its entry of `says`,
and answers `then` in later rounds. With `gate`, it first waits for a file of that name, and with
`needs`, it fails for good unless there is one.
"""

import os
import re
import sys
import time
from pathlib import Path

orders = dict(re.findall(r"\b(name|says|then|gate|needs)=([^\s?]+)", sys.stdin.read()))
seat, stage = os.environ["DEBATE_SEAT"], os.environ["DEBATE_STAGE"]
with Path("quiz.log").open("a") as log:
    log.write(f"{orders.get('name')} {seat} {stage}\n")
while "gate" in orders and not Path(orders["gate"]).exists():
    time.sleep(0.05)
if "needs" in orders and not Path(orders["needs"]).exists():
    print("out of credit", file=sys.stderr)
    sys.exit(2)
says = orders.get("says", "1").split(",")
opening = says["abc".index(seat) % len(says)]
print(f"Because.\nANSWER: {opening if stage == 'opening' else orders.get('then', opening)}")
