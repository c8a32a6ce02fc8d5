// Runs a tool again and again, each time in a new isolate, and prints the times as JSON.
// Usage: node --no-node-snapshot isolate.js CODE INPUT BASE_URL TOKEN WARM_UP_RUNS RUNS

import { get } from "node:http";
import ivm from "isolated-vm";

const [code = "", input = "", baseUrl = "", token = "", warmUpRuns, runs] = process.argv.slice(2);

// The least that the tools need. An isolate has no web APIs of its own.
const script = `
  const fetch = async (path) => {
    const text = await request.apply(undefined, [path], { result: { promise: true } });
    return { ok: true, status: 200, json: async () => JSON.parse(text) };
  };
  ${code.replace("export default", "const tool =")};
  tool(JSON.parse(input)).then((output) => JSON.stringify(output));
`;
let cachedData: ivm.ExternalCopy<ArrayBuffer> | undefined;

/** Node's own `fetch` costs several times as much. Connections are kept alive. */
function request(path: string): Promise<string> {
  return new Promise((resolve, reject) => {
    get(baseUrl + path, { headers: { authorization: `Bearer ${token}` } }, (response) => {
      const chunks: Buffer[] = [];
      response.on("data", (chunk: Buffer) => chunks.push(chunk));
      response.on("end", () => resolve(Buffer.concat(chunks).toString()));
    }).on("error", reject);
  });
}

async function run(): Promise<unknown> {
  const isolate = new ivm.Isolate({ memoryLimit: 64 });
  const context = isolate.createContextSync();
  context.global.setSync("request", new ivm.Reference(request));
  context.global.setSync("input", input);
  const compiled: ivm.Script & ivm.CachedDataResult = isolate.compileScriptSync(script, {
    cachedData,
    produceCachedData: !cachedData,
  });
  cachedData ??= compiled.cachedData;
  const output: string = await compiled.run(context, { promise: true });
  isolate.dispose();
  return JSON.parse(output);
}

let output: unknown;
for (let left = Number(warmUpRuns); left > 0; left--) output = await run();
const wallSeconds: number[] = [];
const cpuBefore = process.cpuUsage();
for (let left = Number(runs); left > 0; left--) {
  const began = performance.now();
  output = await run();
  wallSeconds.push((performance.now() - began) / 1e3);
}
const { user, system } = process.cpuUsage(cpuBefore);
console.log(JSON.stringify({ output, wallSeconds, cpuSeconds: (user + system) / 1e6 }));
