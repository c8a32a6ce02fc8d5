// The official TypeScript client builds, calls, rebuilds and deletes a tool.
// Usage: node build/flow.js REVISION (http | stdio)

import assert from "node:assert/strict";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

type Fields = Record<string, unknown>;

function setting(name: string): string {
  return process.env[`TOOLSMITH_${name}`] ?? assert.fail(`TOOLSMITH_${name} is not set`);
}

const [revision = "", transportName] = process.argv.slice(2);
const isNewest = revision >= "2026-07-28";
const hasChannelBack = isNewest || transportName === "stdio";

function transport(): Transport {
  const [url, key] = [setting("URL"), setting("API_KEY")];
  if (transportName === "stdio") {
    const env = { TOOLSMITH_URL: url, TOOLSMITH_API_KEY: key };
    return new StdioClientTransport({ command: setting("PROGRAM"), args: ["mcp"], env });
  }
  const requestInit = { headers: { Authorization: `Bearer ${key}` } };
  return new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit });
}

const announced = new EventTarget();
const client = new Client(
  { name: "flow", version: "1" },
  {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: isNewest ? "auto" : "legacy" },
    listChanged: {
      tools: {
        onChanged: (_, tools) =>
          tools?.forEach(({ name }) => announced.dispatchEvent(new Event(name))),
      },
    },
  },
);
client.setRequestHandler("elicitation/create", () => ({
  action: "accept",
  content: { allow: true },
}));
const progress: string[] = [];

async function call(name: string, input: Fields, isError = false): Promise<Fields> {
  const result = await client.callTool(
    { name, arguments: input },
    { onprogress: ({ message }) => progress.push(message ?? "") },
  );
  assert.equal(result.isError, isError, JSON.stringify(result));
  return result.structuredContent as Fields;
}

async function build(name: string, brief: Fields): Promise<Fields> {
  const accepted = await call(name, brief);
  assert.equal(accepted.hold, "0.50");
  const built = await call("get_build", { id: accepted.id, wait: 50 });
  assert.equal(built.status, "succeeded", JSON.stringify(built));
  return built;
}

async function names(): Promise<string[]> {
  return (await client.listTools()).tools.map(({ name }) => name);
}

await client.connect(transport());
assert.equal(client.getNegotiatedProtocolVersion(), revision);
assert.equal((await names()).filter((name) => name.startsWith("awkward_")).length, 6);
assert.deepEqual((await call("awkward_0", {})).output, [1]);

const brief = { description: "Give an item's name.", connector: "shop", example_input: { id: 1 } };
assert.match(JSON.stringify(await call("create_action", brief, true)), /tool_window_closed/);
const opened = await fetch(`${setting("URL")}/v1/tool-window`, {
  method: "POST",
  headers: { Authorization: `Bearer ${setting("ADMIN_KEY")}` },
  body: JSON.stringify({ minutes: 5 }),
});
assert.ok(opened.ok);

const key = "item_name";
const heard = new Promise((resolve) => announced.addEventListener(key, resolve));
assert.equal((await build("create_action", brief)).action, key);
assert.ok(progress.some((line) => line.includes("$0.0045")));
if (hasChannelBack) await heard;
assert.ok((await names()).includes(key));
assert.deepEqual((await call(key, { id: 3 })).output, { name: "chisel" });

await build("update_action", { key, feedback: "Use capitals." });
assert.deepEqual((await call("run_action", { key, input: { id: 3 } })).output, { name: "CHISEL" });

await call("delete_action", { key });
assert.ok(!(await names()).includes(key));
await call(key, { id: 3 }, true);

const order = await call("order", { item: 1 });
assert.equal(order.status, hasChannelBack ? "succeeded" : "pending_approval");
await client.close();
