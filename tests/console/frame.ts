// Signing in and out, and the navigation.

import assert from "node:assert/strict";
import { PHONE, given, inspect, play, press, sees, visit } from "./browser.js";

await play({
  async signing_in(page) {
    await visit(page, "/console", "overview");
    await page.goto("/console/nowhere");
    await sees(page, "There is no page at this address.");
    await inspect(page, "not-found");

    await page.setViewportSize(PHONE);
    await press(page, "Menu");
    await press(page, "Sign out");
    await page.waitForURL("/console/sign-in");
    await visit(page, "/console?from=link", "sign-in");
    await page.getByLabel("API key").fill("tsk_wrong");
    await press(page, "Sign in");
    await sees(page, "unknown or revoked");
    await inspect(page, "sign-in-refused");

    await page.getByLabel("API key").fill(given.agentKey);
    await press(page, "Sign in");
    await page.waitForURL("/console?from=link");
    const links = await page.getByRole("navigation").getByRole("link").allInnerTexts();
    assert.deepEqual(links, ["Overview", "Builds", "Tools", "Playground", "Runs"]);
  },
});
