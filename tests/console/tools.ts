// Tools, the editor, runs and approvals.

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { click, given, inspect, play, press, sees, visit } from "./browser.js";

async function follow(page: Page, name: string) {
  await click(page.getByRole("main").getByRole("link", { name, exact: true }).first());
}

function field(page: Page, label: string) {
  return page.getByRole("textbox", { name: label, exact: true });
}

await play({
  async empty_pages(page) {
    for (const [path, text] of [
      ["tools", "No tools yet"],
      ["tools/-/new/operations", "No connector has a spec"],
      ["playground", "No tools yet"],
      ["playground/request", "No connectors yet"],
      ["runs", "No runs yet"],
      ["approvals", "Nothing is waiting"],
    ] as const) {
      await visit(page, `/console/${path}`, `${path.replaceAll("/", "-")}-empty`);
      await sees(page, text);
    }
  },

  async managing(page) {
    await visit(page, "/console/tools", "tools");
    await page.getByRole("searchbox").fill("stock");
    await page.keyboard.press("Enter");
    await page.waitForURL(/q=stock/);
    assert.equal(await page.locator("tbody tr").count(), 1);
    await follow(page, "stock_level");
    await sees(page, "The last 5 runs have failed");
    assert.match(await field(page, "What should change?").inputValue(), /no such path/);
    await inspect(page, "tool-drifting");
    await press(page, "Rebuild");
    await page.waitForURL("/console/builds/bld_*");
    await sees(page, "The tool's runs keep failing");

    await visit(page, "/console/tools/item_name", "tool");
    await follow(page, "Versions");
    await sees(page.locator("ins"), "console.log");
    await inspect(page, "tool-versions");
    await press(page, "Roll back to version 1");
    await press(page.getByRole("dialog"), "Roll back to version 1");
    await sees(page, "Rolled back, as version 3.");

    await press(page, "Delete");
    await sees(page, "is deleted.");
    assert.equal(await page.getByRole("link", { name: "item_name" }).count(), 0);
    await inspect(page, "tools-undo");
    await press(page, "Undo");
    await sees(page, "is restored.");
    await press(page, "Delete");
    await follow(page, "Deleted");
    await sees(page, "Restore");
    await inspect(page, "tools-deleted");
    await press(page, "Restore");
    await page.waitForURL("/console/tools/item_name");
  },

  async editing(page) {
    await visit(page, "/console/tools/-/new", "editor");
    await field(page, "Key").fill("first_item");
    await field(page, "Description").fill("Gives the first item's name.");
    await field(page, "Path").fill("/kept");
    await page.getByRole("radio", { name: "Template" }).focus();
    await page.keyboard.press("ArrowRight");
    const code = `\nexport default async function () {\n  return (await (await fetch("/items/1")).json()).name;\n`;
    await field(page, "Code").fill(code);
    await field(page, "Allowed operations").fill("GET /items/{id}");
    await press(page, "Save");
    await page.locator("#field-code[aria-invalid]:focus").waitFor();
    await sees(page.locator("#field-code-notes"), "SyntaxError");
    assert.equal(await field(page, "Code").inputValue(), code);
    assert.equal(await field(page, "Description").inputValue(), "Gives the first item's name.");
    assert.equal(await page.locator("#field-path").inputValue(), "/kept");
    await inspect(page, "editor-refused");

    await field(page, "Code").fill(`${code}}`);
    let loads = 0;
    page.on("load", () => loads++);
    await press(page, "Test");
    await sees(page.locator("#result"), '"anvil"');
    assert.equal(loads, 0);
    assert.equal(await page.locator("[aria-invalid], [role=alert]").count(), 0);
    await inspect(page, "editor-tested");
    await field(page, "Test input").fill("{");
    await press(page, "Test");
    await page.locator("#field-input[aria-invalid]").waitFor();
    await page.waitForLoadState();
    await press(page, "Save");
    await page.waitForURL("/console/tools/first_item");

    await visit(page, "/console/tools/-/new/operations", "editor-operations");
    await follow(page, "GET /items/{id}");
    assert.equal(await field(page, "Path").inputValue(), "/items/{{input.id}}");
    await press(page, "Save");
    await follow(page, "Edit");
    await field(page, "Output").fill("$.name");
    await inspect(page, "editor-existing");
    await press(page, "Save");
    await sees(page, "version 2 is live");

    // Going back must not hide what was saved meanwhile.
    await follow(page, "Edit");
    await page.waitForURL(/edit$/);
    assert.equal(await page.locator("#field-read_only").inputValue(), "");
    const editor = page.url();
    await page.goto(editor.replace(/\/edit$/, ""));
    const tool = editor.replace(/\/console\/tools\/(\w+)\/edit$/, "/v1/actions/$1");
    const headers = { authorization: `Bearer ${given.adminKey}` };
    const data = { ...(await (await page.request.get(tool, { headers })).json()), title: "Other" };
    assert((await page.request.put(tool, { headers, data })).ok());
    await page.goBack();
    await press(page, "Save");
    await sees(page, "saved version 3 while you were editing");
  },

  async approving(page) {
    await visit(page, "/console/approvals", "approvals");
    await press(page.locator("section", { hasText: '"item": 2' }), "Cancel");
    await sees(page, "did not run");

    await visit(page, given.approvalUrl, "run-waiting");
    await sees(page, "POST /orders");
    await page.getByRole("button", { name: "Allow", exact: true }).press("Enter");
    await sees(page, "has run.");
    await page.locator("summary").press("Enter");
    await sees(page, "content-type");
    await inspect(page, "run");

    await page.goto("/console/approvals");
    await press(page, "Always allow");
    await press(page.getByRole("dialog"), "Always allow");
    await sees(page, "Nothing is waiting");

    await visit(page, "/console/runs", "runs");
    await page.getByLabel("Status").selectOption("Failed");
    await page.getByLabel("Agent").selectOption("agent");
    await press(page, "Filter");
    await page.waitForURL(/status=failed/);
    assert.equal(await page.locator("tbody tr").count(), 5);
    await follow(page, "stock_level");
    await sees(page, "api_error");
    await inspect(page, "run-failed");
  },
});
