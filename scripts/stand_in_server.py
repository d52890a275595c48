"""An MCP server on stdio that lists a real server's tools, and runs none of them.

Its arguments are two JSON files: the list of tools, and the texts that answer its calls, in order.
"""

import json
import sys
from pathlib import Path
from typing import Any

REVISION = "2025-11-25"


def main() -> None:
    tools, texts = (json.loads(Path(path).read_bytes()) for path in sys.argv[1:])
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" not in request:
            continue
        answer: dict[str, Any]
        match request["method"]:
            case "initialize":
                answer = {
                    "result": {
                        "protocolVersion": REVISION,
                        "capabilities": {"tools": {}},
                        "serverInfo": {"name": "stand-in", "version": "1"},
                    }
                }
            case "ping":
                answer = {"result": {}}
            case "tools/list":
                answer = {"result": {"tools": tools}}
            case "tools/call":
                answer = {
                    "result": {"content": [{"type": "text", "text": texts.pop(0)}]}
                }
            case _:
                answer = {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


if __name__ == "__main__":
    main()
