// Signing in and out, the navigation, and the first run.

import assert from "node:assert/strict";
import { PHONE, copiedBy, given, inspect, play, press, sees, visit } from "./browser.js";

await play({
  async signing_in(page) {
    await page.goto("/console/nowhere");
    await sees(page, "There is no page at this address.");
    await inspect(page, "not-found");

    await page.setViewportSize(PHONE);
    await press(page, "Menu");
    await press(page, "Sign out");
    await page.waitForURL("/console/sign-in");
    await visit(page, "/console/builds?cursor=a", "sign-in");
    await page.getByLabel("API key").fill("tsk_wrong");
    await press(page, "Sign in");
    await sees(page, "unknown or revoked");
    await inspect(page, "sign-in-refused");

    await page.getByLabel("API key").fill(given.agentKey);
    await press(page, "Sign in");
    await page.waitForURL("/console/builds?cursor=a");
    const links = await page.locator("#menu").getByRole("link").allInnerTexts();
    assert.deepEqual(links, ["Overview", "Builds", "Tools", "Playground", "Runs"]);

    await page.goto("/console/tools/-/new");
    await page.getByLabel("Description").fill("Typed slowly.");
    await page.context().clearCookies();
    await press(page, "Save");
    await page.getByLabel("API key").fill(given.adminKey);
    await press(page, "Sign in");
    await sees(page, "Not sent yet");
    await inspect(page, "unsent-form");
    await press(page, "Send it now");
    await sees(page, "Give a path");
    assert.equal(await page.getByLabel("Description").inputValue(), "Typed slowly.");
  },

  async first_run(page) {
    await sees(page, "0 of 5 done");
    await inspect(page, "overview-empty");
    await visit(page, "/console/builds", "builds-empty");
    await visit(page, "/console/builds/new", "new-build-empty");

    await page.goto("/console");
    await press(page, "Get the MCP configuration");
    const copied = JSON.parse(await copiedBy(page, () => press(page, "Copy")));
    assert.equal(copied.mcpServers.toolsmith.url, `${given.url}/mcp`);
    await inspect(page, "connect-agent");
    await page.reload();
    await sees(page, "Get started");
  },
});
