"""Places two orders. It stands for a team's end-to-end tests."""

import json
import sys
import urllib.request

for key in ("k1", "k2"):
    order = json.dumps({"key": key, "quantity": 2}).encode()
    request = urllib.request.Request(f"{sys.argv[1]}/orders", order, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request) as answer:
        print(key, answer.status)
