// Tests a tool in place, so that the page keeps its position and a reload runs nothing again.

const form = /** @type {HTMLFormElement} */ (document.querySelector("form:has(.editor)"));
const tested = /** @type {HTMLElement} */ (form.querySelector("#tested"));
const unanswered = /** @type {HTMLElement} */ (form.querySelector("#unanswered"));
const version = /** @type {HTMLInputElement} */ (form.elements.namedItem("version"));

/** A test that was refused has not run, so it is sent again for the page that says why. */
let wasRefused = false;

/** @param {HTMLElement} button */
async function test(button) {
  const body = new URLSearchParams(/** @type {any} */ (new FormData(form, button)));
  const response = await fetch(form.action, { method: "POST", body });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status >= 500) throw new Error(response.statusText);
  const result = page.getElementById("result");
  wasRefused = !result;
  if (!result) return;
  for (const error of form.querySelectorAll(":is(.error, .notice)[role=alert]")) error.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
  for (const link of result.querySelectorAll("a")) link.target = "_blank";
  tested.replaceChildren(result);
  result.focus();
}

form.addEventListener("submit", async (event) => {
  const button = event.submitter;
  if (wasRefused || button?.getAttribute("value") !== "test") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  unanswered.hidden = true;
  tested.replaceChildren();
  await test(button).catch(() => (unanswered.hidden = false));
  form.ariaBusy = null;
  if (wasRefused) form.requestSubmit(button);
  wasRefused = false;
});

// Going back fetches the newest version's page, and puts the older typing into it.
const arrival = /** @type {PerformanceNavigationTiming} */ (
  performance.getEntriesByType("navigation")[0]
);
if (arrival.type === "back_forward") version.value = history.state?.version ?? version.value;
// On a form's answer, this would make a reload forget what was sent.
if (!version.hasAttribute("data-sent")) history.replaceState({ version: version.value }, "");
