"""Prints an agent's latest refusal, read through the admin API. It needs only the standard library.

    CHIO_TOKEN=$(chio token --control) python3 read_refusal.py fixer
"""

import json
import os
import sys
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

gateway = os.environ.get("CHIO_URL", "http://127.0.0.1:4100").rstrip("/")
token = os.environ.get("CHIO_TOKEN", "").strip() or sys.exit("Set CHIO_TOKEN, from: chio token --control")
agent = sys.argv[1] if len(sys.argv) > 1 else "fixer"

query = urlencode({"outcome": "deny", "agent": agent, "limit": 1})
request = Request(f"{gateway}/admin/v1/receipts?{query}")
# An ordinary header would follow a redirect to another host.
request.add_unredirected_header("Authorization", f"Bearer {token}")

try:
    with urlopen(request, timeout=30) as response:
        refusals = json.load(response)["items"]
except HTTPError as error:
    sys.exit(f"The gateway answered {error.code}: {error.read().decode()}")
except URLError as error:
    sys.exit(f"Cannot reach {gateway}: {error.reason}")

print(refusals[0]["description"] if refusals else f"{agent} has not been refused.")
