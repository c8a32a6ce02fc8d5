// Plays one scenario in Chromium, against the server that tests/product/console has set up.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium, type Locator, type Page } from "playwright-core";

export const DESKTOP = { width: 1360, height: 900 };
export const PHONE = { width: 375, height: 740 };
const PATIENCE_MS = 90_000;

/** What the Rust test passes on: `url`, `adminKey`, `agentKey`, and whatever it adds. */
export const given = JSON.parse(process.env.TOOLSMITH_GIVEN ?? "{}");

/** Errors in the browser's console, which is also where it reports a broken security policy. */
const complaints: string[] = [];

/** Runs the scenario that the command line names, on a page that is signed in as the admin. */
export async function play(scenarios: Record<string, (page: Page) => Promise<void>>) {
  const scenario = scenarios[process.argv[2] ?? ""];
  assert(scenario, `name one of ${Object.keys(scenarios).join(", ")}`);
  const browser = await chromium.launch({ executablePath: findChromium() });
  const page = await browser.newPage({
    baseURL: given.url,
    viewport: DESKTOP,
    reducedMotion: "reduce",
    permissions: ["clipboard-read", "clipboard-write"],
  });
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => complaints.push(String(error)));
  page.on("console", (message) => {
    // A refused form is a 4xx, and a scenario may cut a stream off. A missing asset is a fault.
    const isAsset = message.location().url.includes("/console/assets/");
    const isExpected = message.text().startsWith("Failed to load resource") && !isAsset;
    if (message.type() === "error" && !isExpected) complaints.push(message.text());
  });
  try {
    await signIn(page, given.adminKey);
    await scenario(page);
    assert.deepEqual(complaints, []);
  } catch (error) {
    console.error(`At ${page.url()}:\n${await page.locator("body").innerText()}`);
    throw error;
  } finally {
    await browser.close();
  }
}

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = names.flatMap((name) => folders.map((it) => join(it, name))).find(existsSync);
  assert(found, "there is no chromium on PATH");
  return found;
}

export async function signIn(page: Page, apiKey: string) {
  await page.goto("/console/sign-in");
  await page.getByLabel("API key").fill(apiKey);
  await press(page, "Sign in");
  await page.waitForURL("/console");
}

/** Tells the Rust test, which waits in `Scenario::until`, that this point has been reached. */
export function cue(name: string) {
  console.log(`cue: ${name}`);
}

/** A click waits only until the next page has begun to arrive, and not for its scripts. */
export async function click(target: Locator) {
  await target.click();
  await target.page().waitForLoadState();
}

export async function press(within: Page | Locator, name: string) {
  await click(within.getByRole("button", { name, exact: true }));
}

/** Waits until `text` is visible, on a page that has loaded. */
export async function sees(within: Page | Locator, text: string | RegExp) {
  const found = within.getByText(text).filter({ visible: true }).first();
  await found.waitFor();
  await found.page().waitForLoadState();
}

/** What `pressCopy` copies. The button says "Copied" only briefly, so the page takes note of it. */
export async function copiedBy(page: Page, pressCopy: () => Promise<void>): Promise<string> {
  await page.evaluate(() => {
    document.querySelectorAll("button").forEach((button) => {
      const observer = new MutationObserver(() => {
        if (button.textContent === "Copied") button.setAttribute("data-copied", "");
      });
      observer.observe(button, { childList: true });
    });
  });
  await pressCopy();
  await page.locator("[data-copied]").waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

/** Goes to `path`, and inspects the page there. */
export async function visit(page: Page, path: string, name: string) {
  const response = await page.goto(path);
  assert.equal(response?.status(), 200, path);
  await inspect(page, name);
}

/**
 * Checks the page as it is now, in light and dark and at both widths: no error in the console, no
 * sideways scrolling, and no serious violation of axe's rules. Screenshots are named after `name`.
 */
export async function inspect(page: Page, name: string) {
  await page.waitForLoadState();
  await page.evaluate(axe.source);
  const faults: string[] = [];
  for (const [device, size] of Object.entries({ phone: PHONE, desktop: DESKTOP })) {
    await page.setViewportSize(size);
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      const view = `${name}-${device}-${colorScheme}`;
      const folder = process.env.TOOLSMITH_SCREENSHOTS;
      if (folder) {
        await page.evaluate(() => scrollTo(0, 0));
        // Hiding the caret takes an inline style, which the page's policy forbids.
        const path = join(folder, `${view}.png`);
        await page.screenshot({ path, fullPage: true, caret: "initial" });
      }
      // The two widths differ in layout and the two schemes in colour, so two runs cover all four.
      if ((device === "phone") === (colorScheme === "dark")) {
        faults.push(...(await page.evaluate(findFaults)).map((fault) => `${view}: ${fault}`));
      }
    }
  }
  assert.deepEqual([...complaints, ...faults], []);
}

/** Runs in the page. */
async function findFaults(): Promise<string[]> {
  const { violations } = await (window as unknown as { axe: typeof axe }).axe.run({
    preload: false,
    resultTypes: ["violations"],
  });
  const faults = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ nodes }) => nodes.map((node) => `${node.html}: ${node.failureSummary}`));
  const { scrollWidth, clientWidth } = document.documentElement;
  if (scrollWidth > clientWidth) faults.push(`${scrollWidth} px wide, on ${clientWidth} px`);
  return faults;
}
