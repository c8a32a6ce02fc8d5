// A saved tool's form, an external server's tool, and a raw request.

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { inspect, play, press, sees, visit } from "./browser.js";

async function runSavedTool(page: Page) {
  const enter = async (...keys: string[]) => {
    for (const key of keys) {
      await (["Tab", "Enter"].includes(key) ? page.keyboard.press(key) : page.keyboard.type(key));
    }
  };
  const focused = (selector: string) => page.locator(`${selector}:focus`).waitFor();
  await visit(page, "/console/playground?tool=place_order", "playground");
  await sees(page, "Each run costs $0.002");
  await page.locator(".picker select").evaluate((picker: HTMLSelectElement) => {
    picker.add(new Option("another"));
  });
  for (const [tool, locked] of [
    ["another", 1],
    ["place_order", 0],
  ] as const) {
    await page.locator(".picker select").selectOption(tool);
    assert.equal(await page.locator(".workbench[inert]").count(), locked);
  }
  await press(page, "Run");
  await focused('[name="input/customer"][aria-invalid]');
  await sees(page.getByRole("alert"), "This is required.");
  await inspect(page, "playground-refused");

  // By keyboard alone: two lines are added, and the first is removed.
  await page.getByLabel("customer").focus();
  await enter("9007199254740993", "Tab", "Tab", "Łódź", "Tab", "Enter");
  await focused("fieldset");
  await enter("Tab", "1", "Tab", "Tab", "Tab", "Enter");
  await sees(page, "lines 2");
  await focused("fieldset");
  await enter("Tab", "2", "Tab", "t");
  await page.getByRole("button", { name: "Remove lines 1" }).press("Enter");
  await page.getByText("lines 2", { exact: true }).waitFor({ state: "detached" });

  await press(page, "JSON");
  assert.match(await page.getByLabel("Input as JSON").inputValue(), /: 9007199254740993,/);
  await inspect(page, "playground-json");
  await press(page, "Form");
  await page.getByLabel("customer").press("Enter");
  await focused("#result");
  await sees(page.locator("#result"), "Succeeded");
  await inspect(page, "playground-result");
  await page.reload();
  assert.equal(await page.getByLabel("city").inputValue(), "Łódź");
}

async function runExternalTool(page: Page) {
  await page.getByRole("navigation", { name: "What to run" }).getByText("External servers").click();
  await page.getByLabel("Input as JSON").waitFor();
  await press(page, "Run");
  await sees(page.locator("#result"), "forecast");
  await inspect(page, "playground-external");
}

async function sendAndSaveRequest(page: Page) {
  await page.getByRole("link", { name: "Raw request" }).click();
  await page.getByLabel("Path").fill("/items");
  await page.getByLabel("Query").fill("page=2");
  await press(page, "Run");
  await sees(page.locator("#result"), "chisel");
  await inspect(page, "playground-request");

  await press(page, "Save as a tool");
  await page.getByLabel("Key", { exact: true }).fill("last_items");
  await page.getByLabel("Description").fill("Lists the last page of items.");
  await press(page, "Save");
  await page.waitForURL("/console/tools/last_items");
}

await play({
  async three_modes(page) {
    await runSavedTool(page);
    await runExternalTool(page);
    await sendAndSaveRequest(page);
  },
});
