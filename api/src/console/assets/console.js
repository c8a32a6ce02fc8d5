// What every page shares: confirmations, copy buttons, local times, and forms that are sent once.

const COPIED_FOR_MS = 1500;
const RETELL_TIMES_EVERY_MS = 30_000;

/** @param {HTMLButtonElement} button A submit button whose `data-confirm` holds the question. */
function askFirst(button) {
  const dialog = /** @type {HTMLDialogElement} */ (document.querySelector("#confirmation"));
  const question = /** @type {HTMLElement} */ (dialog.querySelector("p"));
  const yes = /** @type {HTMLElement} */ (dialog.querySelector("[value=yes]"));
  question.textContent = button.dataset.confirm ?? "";
  yes.textContent = button.textContent;
  yes.classList.toggle("danger", button.classList.contains("danger"));
  dialog.returnValue = "";
  const { form } = button;
  const answered = () => dialog.returnValue === "yes" && form?.requestSubmit(button);
  dialog.addEventListener("close", answered, { once: true });
  dialog.showModal();
}

/** @param {HTMLButtonElement} button */
async function copy(button) {
  try {
    await navigator.clipboard.writeText(button.dataset.copy ?? "");
    button.textContent = "Copied";
  } catch {
    // Browsers offer the clipboard only over HTTPS and on the local machine.
    button.textContent = "Select it to copy";
  }
  setTimeout(() => (button.textContent = "Copy"), COPIED_FOR_MS);
}

document.addEventListener("click", (event) => {
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  if (button?.dataset.confirm) {
    event.preventDefault();
    askFirst(button);
  } else if (button?.dataset.copy) {
    void copy(button);
  }
});

// A second press must not place a second hold or run a tool twice.
window.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
window.addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

const relative = new Intl.RelativeTimeFormat("en");

/** @param {Date} date */
function tell(date) {
  const minutes = (date.getTime() - Date.now()) / 60_000;
  const distance = Math.abs(minutes);
  if (distance < 1) return minutes > 0.1 ? "in under a minute" : "just now";
  if (distance < 59.5) return relative.format(Math.round(minutes), "minute");
  if (distance < 23.5 * 60) return relative.format(Math.round(minutes / 60), "hour");
  return date.toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
}

function tellTimes() {
  for (const time of document.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    time.textContent = tell(date);
    time.title = date.toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" });
  }
}

tellTimes();
setInterval(tellTimes, RETELL_TIMES_EVERY_MS);
