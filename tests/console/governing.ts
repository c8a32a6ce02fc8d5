// Connectors, agents, global tools, billing and settings.

import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import { click, copiedBy, given, inspect, play, press, sees, visit } from "./browser.js";

function field(within: Page | Locator, label: string): Locator {
  return within.getByLabel(label, { exact: true }).filter({ visible: true });
}

async function follow(within: Page | Locator, name: string) {
  await click(within.getByRole("link", { name, exact: true }));
}

/** Reaches `target` as someone without a mouse does. */
async function tabTo(page: Page, target: Locator) {
  await target.waitFor();
  for (let presses = 0; presses < 60; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`the Tab key does not reach ${target}`);
}

async function rest(page: Page, path: string, apiKey: string) {
  return page.request.get(path, { headers: { authorization: `Bearer ${apiKey}` } });
}

await play({
  async empty(page) {
    const sections = ["connectors", "servers", "global-tools", "global-tools/-/new", "billing"];
    const others = ["settings", "audit-log", "agents/agent/sees", "agents/agent/attachments"];
    for (const path of [...sections, ...others]) {
      await visit(page, `/console/${path}`, `${path.replace(/\W+/g, "-")}-empty`);
    }
    await page.goto("/console/servers/-/new");
    await page.getByLabel("An npm package").check();
    await inspect(page, "servers-new-package");
  },

  async full(page) {
    for (const path of given.pages as string[]) {
      const name = path.replace("/console/", "").replace(/con_\w+/, "one");
      await visit(page, path, name.replace(/\W+/g, "-"));
    }
  },

  async connecting(page) {
    await follow(page, "Connectors");
    await follow(page, "Add connector");
    await field(page, "Key").fill("corner shop");
    await field(page, "Base URL").fill(given.api);
    await page.getByLabel("From a file, or pasted").check();
    const buffer = Buffer.from(JSON.stringify(given.spec));
    const picker = field(page, "Spec file");
    await picker.setInputFiles({ name: "shop.json", mimeType: "application/json", buffer });
    await page.locator("#spec-file:valid").waitFor();
    await press(page, "Add connector");
    await sees(page, "must be 1 to 48 letters");
    assert.deepEqual(JSON.parse(await field(page, "Or paste it").inputValue()), given.spec);
    await inspect(page, "connector-refused");
    await field(page, "Key").fill("shop");
    await press(page, "Add connector");

    await field(page, "Token").fill(given.token);
    await page.getByLabel("Reads only").check();
    await press(page, "Add another credential");
    const second = page.getByRole("group", { name: "another credential 1" });
    await field(second, "Authentication").selectOption("Bearer token");
    await field(second, "Token").fill("a-second-token");
    await press(page, "Add connection");
    await sees(page, "two credentials set");
    assert(!(await page.content()).includes(given.token));
    await inspect(page, "connection-refused");
    await press(second, "Remove");
    await field(page, "Token").fill(given.token);
    await press(page, "Add connection");

    await press(page, "Check connection");
    await sees(page, "The connection works.");
    await inspect(page, "connection-checked");
    await follow(page, "shop");
    await field(page, "Search operations").fill("place an order");
    await press(page, "Search");
    await page.waitForURL(/q=place/);
    await sees(page, "POST /orders");
  },

  async authorizing(page) {
    await visit(page, "/console/connectors/crm", "connector-empty");
    await follow(page, "Add connection");
    await field(page, "Authentication").selectOption("OAuth 2");
    // Another host name makes it another site, as a real provider is.
    const consentPage = `${given.provider.replace("127.0.0.1", "localhost")}/consent`;
    await field(page, "Authorization URL").fill(consentPage);
    await field(page, "Token URL").fill(`${given.provider}/token`);
    await field(page, "Client ID").fill(given.clientId);
    await field(page, "Client secret").fill(given.secret);
    await inspect(page, "connection-oauth");
    await press(page, "Add connection");
    await sees(page, "Needs authorization");
    await inspect(page, "connection-unauthorized");
    await press(page, "Authorize");
    await sees(page, "Consent at the provider");
    await inspect(page, "authorize");
    await follow(page, "Continue to localhost");
    await sees(page, "Toolsmith is connected to crm.");
    await inspect(page, "authorized");
    const usedCallback = page.url();
    await follow(page, "Back to the console");
    await press(page, "Check connection");
    await sees(page, "The connection works.");
    await page.goto(usedCallback);
    await sees(page, "has been used already");
  },

  async agent(page) {
    const { keyboard } = page;
    await page.goto("/console/agents");
    await tabTo(page, page.getByRole("link", { name: "New agent" }));
    await keyboard.press("Enter");
    await tabTo(page, field(page, "Name"));
    await keyboard.type("support-bot");
    await tabTo(page, page.getByLabel("Build tools"));
    await keyboard.press("Space");
    await tabTo(page, field(page, "Daily cap in dollars"));
    await keyboard.type("lots\n");
    await page.locator("[name=daily_cap][aria-invalid]:focus").waitFor();
    await keyboard.press("ControlOrMeta+a");
    await keyboard.type("2.50\n");
    await sees(page, "It is not shown again.");
    await tabTo(page, page.getByRole("button", { name: "Copy" }).last());
    const copied = JSON.parse(await copiedBy(page, () => keyboard.press("Enter")));
    const apiKey = copied.mcpServers.toolsmith.headers.Authorization.replace("Bearer ", "");
    assert.equal((await rest(page, "/v1/balance", apiKey)).status(), 200);
    await inspect(page, "agent-key");
    await page.reload();
    await sees(page, "$0.00 of $2.50");
    assert(!(await page.content()).includes(apiKey));

    await follow(page, "Attachments");
    await follow(page, "Attach a tool");
    await follow(page, "stock");
    await field(page, "note").selectOption("The agent asks its user");
    for (const [input, value] of Object.entries({ account: "42", quantity: "many" })) {
      await field(page, input).selectOption("A fixed value");
      await field(page, `Value of ${input}`).fill(value);
    }
    await press(page, "Save attachment");
    await sees(page, "does not fit the tool's schema");
    await field(page, "Value of quantity").fill("3");
    await press(page, "Save attachment");
    await follow(page, "Edit stock");
    await press(page, "Save attachment");
    await follow(page, "What it sees");
    await sees(page, "The tool is attached to the agent.");
  },

  async badges(page) {
    const row = page.getByRole("row", { name: "stock" });
    const save = async (count: string, badges: string[]) => {
      await press(page, "Save");
      await sees(page, count);
      assert.deepEqual(await row.locator(".badge").allInnerTexts(), badges);
    };
    await page.goto("/console/global-tools");
    await sees(page, "1 / 30 tools");
    await follow(page, "Add global tool");
    await follow(page, "stock");
    await page.getByLabel("Only some agents").check();
    await field(page, "support").check();
    await save("2 / 30 tools", ["Only on 2 agents"]);

    await follow(page, "Edit stock");
    await field(page, "Enabled").uncheck();
    await page.getByLabel("All but some agents").check();
    await field(page, "support").uncheck();
    await field(page, "agent").check();
    await press(page, "Add condition");
    await page.keyboard.type("plan");
    await field(page, "Test").selectOption("is one of");
    await field(page, "Value").fill("pro, team");
    await press(page, "Add condition");
    await page.keyboard.type("state.user");
    await field(page, "Test").last().selectOption("is present");
    await press(page, "Save");
    await sees(page, "or a path such as state.plan");
    await inspect(page, "global-tool-refused");
    await field(page, "Field").first().fill("state.plan");
    const badges = ["Disabled", "Hidden on 1 agent", "Conditional (2)"];
    await save("2 / 30 tools", badges);
    await inspect(page, "global-tools-badges");
    await follow(page, "Edit stock");
    await save("2 / 30 tools", badges);

    await press(page.getByRole("row", { name: "item_name" }), "Remove");
    await press(page.getByRole("dialog"), "Remove");
    await sees(page, "1 / 30 tools");
  },

  async window(page) {
    const isOpen = async () =>
      (await (await rest(page, "/v1/tool-window", given.agentKey)).json()).open_until !== null;
    await page.clock.install();
    await follow(page, "Settings");
    await field(page, "Open it for").selectOption("4 hours");
    await press(page, "Open the window");
    await sees(page.getByRole("timer"), /^03:5\d:\d\d$/);
    assert(await isOpen());
    await inspect(page, "settings-window-open");
    await page.clock.fastForward("02:00:00");
    await sees(page.getByRole("timer"), /^01:5\d:\d\d$/);
    await page.clock.fastForward("02:00:00");
    await sees(page, "The window is closed");

    await page.reload();
    await press(page, "Close now");
    await sees(page, "The window is closed");
    assert(!(await isOpen()));
  },
});
