// Starting a build, and its live page.

import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, type Socket, connect, createServer } from "node:net";
import type { Page } from "playwright-core";
import { cue, given, inspect, play, press, sees, visit } from "./browser.js";

const BUILD_PAGE = /\/console\/builds\/bld_\w+$/;

async function startBuild(page: Page, description: string) {
  await page.getByLabel("What should the tool do?").fill(description);
  await page.getByLabel("Example input").fill('{"id": 1}');
  await press(page, "Start build");
  await page.waitForURL(BUILD_PAGE);
}

/** Held, used and refunded. */
async function receipt(page: Page): Promise<string[]> {
  const amounts = page.getByRole("region", { name: "Receipt" }).getByRole("definition");
  await amounts.first().waitFor();
  return amounts.allInnerTexts();
}

function steps(page: Page): Promise<string[]> {
  return page.getByRole("heading", { level: 4 }).allInnerTexts();
}

async function tabTo(page: Page, selector: string) {
  const focused = page.locator(selector).and(page.locator(":focus"));
  for (let presses = 0; !(await focused.count()); presses++) {
    assert(presses < 40, `Tab never reaches ${selector}`);
    await page.keyboard.press("Tab");
  }
}

/** A way to the server that can be cut. */
async function cable() {
  const server = new URL(given.url);
  const sockets: Socket[] = [];
  let isCut = false;
  const proxy = createServer((near) => {
    if (isCut) return void near.destroy();
    const far = connect(Number(server.port), server.hostname);
    for (const end of [near, far]) sockets.push(end.unref().on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  await once(proxy.listen(0, server.hostname).unref(), "listening");
  return {
    url: `http://${server.hostname}:${(proxy.address() as AddressInfo).port}`,
    cut() {
      isCut = true;
      for (const socket of sockets) socket.destroy();
    },
    mend: () => (isCut = false),
  };
}

await play({
  async hold_to_receipt(page) {
    await visit(page, "/console/builds/new", "new-build");
    await sees(page, "$0.50, refundable");
    await page.getByLabel("Connector").selectOption("shop");
    await startBuild(page, "Given an item's number, return its name.");
    let loads = 0;
    page.on("load", () => loads++);

    await sees(page.getByRole("status"), "Drafting the tool");
    await sees(page.getByRole("status"), "Attempt 1 of 8");
    cue("drafting");
    await sees(page.getByRole("status"), "Judging the result");
    await sees(page.getByRole("status"), "Attempt 2 of 8");
    await sees(page, "1,000 tokens in, 100 out");
    await sees(page.locator("del"), "/item/");
    await sees(page.locator("ins"), "/items/");
    // A step that arrives together with a later attempt's is folded away, so begin from there.
    const firstTest = page.locator(".more:has(.exchange)").first();
    await firstTest.evaluate((fold) => fold.removeAttribute("open"));
    await firstTest.getByText("Input 1").click();
    await firstTest.locator(".exchange summary").click();
    await sees(page.locator(".exchange[open]"), "no such path");
    cue("judging");
    await sees(page, "It is right.");
    assert.deepEqual(await receipt(page), ["$0.50", "$0.0135", "$0.4865"]);
    assert.equal(await page.locator(".exchange[open]").count(), 1, "what was opened stays open");
    assert.equal(loads, 0);
    const tryIt = await page.getByRole("link", { name: "Try it" }).getAttribute("href");
    assert.equal(tryIt, "/console/playground?tool=item_name");
    await inspect(page, "build-succeeded");

    await visit(page, "/console/tools/item_name/rebuild", "rebuild");
    await page.getByLabel("What should change?").fill("Give the name in capitals.");
    await page.getByText("More options").click();
    await page.getByLabel("Hold in dollars").fill("0.25");
    await sees(page, "$0.25, refundable");
    await press(page, "Start rebuild");
    await sees(page, "Version 2 of item_name");
    await sees(page.locator("ins"), "toUpperCase");
    assert.deepEqual(await receipt(page), ["$0.25", "$0.009", "$0.241"]);
    await visit(page, "/console/builds", "builds");
    await visit(page, "/console", "overview");
  },

  async interrupted(page) {
    const line = await cable();
    const all = ["Research", "Draft", "Live test", "Judge", "Draft", "Live test", "Judge"];
    await page.goto(line.url + given.page);
    await sees(page, "Judging the result");
    await page.reload();
    assert.deepEqual(await steps(page), all);
    await inspect(page, "build-live");

    line.cut();
    await sees(page, "Reconnecting");
    cue("offline");
    const headers = { authorization: `Bearer ${given.adminKey}` };
    await page.request.get(`${given.page.replace("console", "v1")}?wait=80`, { headers });
    await sees(page, "Judging the result");
    line.mend();
    await sees(page, "The tool is ready");
    assert.deepEqual(await steps(page), all);
    assert(await page.getByText("Reconnecting").isHidden());
  },

  async failed(page) {
    await page.goto("/console/builds/new");
    await startBuild(page, "Order an item.");
    await sees(page.getByRole("status"), "The API cannot do that.");
    assert.deepEqual(await receipt(page), ["$0.50", "$0.009", "$0.491"]);
    await sees(page.locator("#writes"), /POST \S+\/orders/);
    const draft = await page.getByRole("link", { name: "last draft" }).getAttribute("href");
    assert.equal(draft, `/console/tools/-/new?draft=${page.url().split("/").pop()}`);
    await inspect(page, "build-failed");

    await page.getByRole("link", { name: "Retry with more context" }).click();
    await sees(page, "Last time: The API cannot do that.");
    await page.getByLabel("Context").fill("Items are under /items.");
    await page.getByLabel("Example input").fill("{id: 1}");
    await press(page, "Start build");
    await sees(page.getByRole("alert"), "line 1 column 2");
    await inspect(page, "new-build-refused");
    await page.getByLabel("Example input").fill('{"id": 1}');
    await press(page, "Start build");
    await sees(page, "The tool is ready");
    await sees(page, "Order an item.");
  },

  async cancelled_by_keyboard(page) {
    const { keyboard } = page;
    await tabTo(page, "text=Skip to content");
    await keyboard.press("Enter");
    await tabTo(page, "text=New build");
    await keyboard.press("Enter");
    await page.waitForURL("/console/builds/new");
    await tabTo(page, "[name=description]");
    await keyboard.type("Give the name of an item.");
    await tabTo(page, "text=Start build");
    const listening = page.waitForResponse(/\/live$/);
    await keyboard.press("Enter");
    await listening;
    await sees(page, "Drafting the tool");
    cue("listening");
    await sees(page.locator("#streaming"), "<b>not bold</b>");
    await inspect(page, "build-drafting");

    await tabTo(page, "#controls button");
    await keyboard.press("Enter");
    await tabTo(page, "dialog [value=yes]");
    await inspect(page, "confirmation");
    const cancelled = page.waitForEvent("load");
    await keyboard.press("Enter");
    await cancelled;
    await sees(page, "The build was cancelled");
    const [held, used, refunded] = (await receipt(page)).map((amount) => Number(amount.slice(1)));
    assert(held === 0.5 && used && refunded && Math.abs(used + refunded - held) < 1e-9);
    await inspect(page, "build-cancelled");
  },
});
