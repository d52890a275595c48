"""fastmcp as a gateway on stdio, in front of the command that the arguments give."""

import sys

from fastmcp.server import create_proxy

server = {"command": sys.argv[1], "args": sys.argv[2:]}
create_proxy({"mcpServers": {"up": server}}).run(transport="stdio", show_banner=False)
