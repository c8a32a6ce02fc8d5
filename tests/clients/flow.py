"""The official Python client builds, calls, rebuilds and deletes a tool.

Usage: python flow.py REVISION (http | stdio)
"""

import asyncio
import os
import sys
from dataclasses import dataclass, field
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

Fields = dict[str, Any]

URL = os.environ["TOOLSMITH_URL"]
API_KEY = os.environ["TOOLSMITH_API_KEY"]


@dataclass
class Agent:
    client: Client
    progress: list[str] = field(default_factory=list)

    async def note(self, progress: float, total: float | None, message: str | None) -> None:
        self.progress.append(message or "")

    async def call(self, name: str, arguments: Fields, *, is_error: bool = False) -> Fields:
        result = await self.client.call_tool(name, arguments, progress_callback=self.note)
        assert result.is_error == is_error, result
        assert isinstance(result.structured_content, dict)
        return result.structured_content

    async def build(self, name: str, brief: Fields) -> Fields:
        accepted = await self.call(name, brief)
        assert accepted["hold"] == "0.50"
        built = await self.call("get_build", {"id": accepted["id"], "wait": 50})
        assert built["status"] == "succeeded", built
        return built

    async def names(self) -> list[str]:
        return [tool.name for tool in (await self.client.list_tools()).tools]


def http_client(api_key: str) -> httpx2.AsyncClient:
    headers = {"Authorization": f"Bearer {api_key}"}
    return httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False)


async def allow(context: object, params: object) -> ElicitResult:
    return ElicitResult(action="accept", content={"allow": True})


async def flow(agent: Agent, *, can_be_asked: bool) -> None:
    assert sum(name.startswith("awkward_") for name in await agent.names()) == 6
    assert (await agent.call("awkward_0", {}))["output"] == [1]

    brief = {"description": "Give an item's name.", "connector": "shop", "example_input": {"id": 1}}
    refusal = await agent.call("create_action", brief, is_error=True)
    assert refusal["error"]["code"] == "tool_window_closed"
    async with http_client(os.environ["TOOLSMITH_ADMIN_KEY"]) as admin:
        (await admin.post(f"{URL}/v1/tool-window", json={"minutes": 5})).raise_for_status()

    key = (await agent.build("create_action", brief))["action"]
    assert any("$0.0045" in line for line in agent.progress)
    assert key in await agent.names()
    assert (await agent.call(key, {"id": 3}))["output"] == {"name": "chisel"}

    await agent.build("update_action", {"key": key, "feedback": "Use capitals."})
    run = await agent.call("run_action", {"key": key, "input": {"id": 3}})
    assert run["output"] == {"name": "CHISEL"}

    await agent.call("delete_action", {"key": key})
    assert key not in await agent.names()
    await agent.call(key, {"id": 3}, is_error=True)

    order = await agent.call("order", {"item": 1})
    assert order["status"] == ("succeeded" if can_be_asked else "pending_approval")


async def main(revision: str, transport: str) -> None:
    is_newest, is_stdio = revision >= "2026-07-28", transport == "stdio"
    bridge = StdioServerParameters(
        command=os.environ["TOOLSMITH_PROGRAM"],
        args=["mcp"],
        env={"TOOLSMITH_URL": URL, "TOOLSMITH_API_KEY": API_KEY},
    )
    async with (
        http_client(API_KEY) as http,
        Client(
            bridge if is_stdio else streamable_http_client(f"{URL}/mcp", http_client=http),
            mode="auto" if is_newest else "legacy",
            elicitation_callback=allow,
        ) as client,
    ):
        assert client.protocol_version == revision
        await flow(Agent(client), can_be_asked=is_newest or is_stdio)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
