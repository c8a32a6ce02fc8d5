"""FastMCP over an OpenAPI spec.

Usage: from_openapi.py (serve | load) SPEC BASE_URL TOKEN
"""

import asyncio
import json
import socket
import sys
import time
from pathlib import Path

import httpx2
import uvicorn
from fastmcp import FastMCP


def serve(server: FastMCP) -> None:
    """Serves as fast as FastMCP can: no sessions, streams or access log, and uvicorn's C parts."""
    app = server.http_app(stateless_http=True, json_response=True)
    config = uvicorn.Config(app, loop="uvloop", http="httptools", log_level="error")
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr)
    uvicorn.Server(config).run([listener])


def main(command: str, spec: str, base_url: str, token: str) -> None:
    text = Path(spec).read_bytes()
    client = httpx2.AsyncClient(
        base_url=base_url, headers={"authorization": f"Bearer {token}"}, trust_env=False
    )
    wall, cpu = time.perf_counter(), time.process_time()
    server = FastMCP.from_openapi(json.loads(text), client=client)
    if command == "serve":
        serve(server)
        return
    tools = asyncio.run(server.list_tools())
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(json.dumps({"tools": len(tools), "wall_seconds": wall, "cpu_seconds": cpu}))


if __name__ == "__main__":
    main(*sys.argv[1:])
