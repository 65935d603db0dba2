#!/usr/bin/env python3
"""An Ansible inventory that reads a live Rollcall fleet.

Make this file executable, and pass it to Ansible with -i. It reads:

    ROLLCALL_URL          the server
    ROLLCALL_TOKEN        an API token
    ROLLCALL_ENVIRONMENT  by default, "default"
    ROLLCALL_NODESET      one node set; by default, all
    ROLLCALL_REVEAL       "true" for secret values, which needs an admin's token
"""

import json
import os
import sys
import urllib.error
import urllib.parse
import urllib.request
from typing import Any


def fetch() -> Any:
    url, token = os.environ.get("ROLLCALL_URL"), os.environ.get("ROLLCALL_TOKEN")
    if not url or not token:
        sys.exit("Set ROLLCALL_URL to the server, and ROLLCALL_TOKEN to an API token.")
    node_set = urllib.parse.quote(os.environ.get("ROLLCALL_NODESET", ""), safe="")
    path = f"nodesets/{node_set}/inventory" if node_set else "inventory"
    query = urllib.parse.urlencode({
        "format": "script",
        "environment": os.environ.get("ROLLCALL_ENVIRONMENT") or "default",
        "reveal": os.environ.get("ROLLCALL_REVEAL") or "false",
    })
    try:
        request = urllib.request.Request(f"{url.rstrip('/')}/api/v1/{path}?{query}")
        # A redirect must not take the token elsewhere.
        request.add_unredirected_header("Authorization", f"Bearer {token.strip()}")
        with urllib.request.urlopen(request, timeout=120) as response:
            return json.load(response)
    except urllib.error.HTTPError as refusal:
        sys.exit(f"{url} answered {refusal.code}: {refusal.read(2000).decode(errors='replace')}")
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot read the inventory from {url}: {error}. Check ROLLCALL_URL.")


def main() -> None:
    inventory = fetch()
    if len(sys.argv) == 3 and sys.argv[1] == "--host":
        inventory = inventory["_meta"]["hostvars"].get(sys.argv[2], {})
    json.dump(inventory, sys.stdout)


if __name__ == "__main__":
    main()
