// Shows the parts of a form that `ui::when` and `ui::rows` have rendered.

/**
 * @param {HTMLFieldSetElement} fields
 * @param {boolean} isShown
 */
function show(fields, isShown) {
  fields.hidden = !isShown;
  fields.disabled = !isShown && !fields.hasAttribute("data-kept");
}

function followChoices() {
  for (const fields of document.querySelectorAll("fieldset")) {
    const { when, is } = fields.dataset;
    if (!when || !is) continue;
    const choice = /** @type {RadioNodeList} */ (fields.form?.elements.namedItem(when));
    show(fields, is.split(" ").includes(choice.value));
  }
}

/** @param {HTMLElement} button */
function changeRows(button) {
  const list = /** @type {HTMLElement} */ (button.closest(".rows"));
  const add = /** @type {HTMLElement} */ (list.lastElementChild);
  const rows = [...list.children].filter((child) => child instanceof HTMLFieldSetElement);
  const row = rows.find((row) => (button === add ? row.hidden : row.contains(button)));
  if (!row) return;
  show(row, button === add);
  add.hidden = rows.every((row) => !row.hidden);
  /** @type {HTMLElement} */ (button === add ? row.elements[0] : add).focus();
}

document.addEventListener("change", followChoices);
// Going back restores what was chosen, and announces no change.
window.addEventListener("pageshow", followChoices);
document.addEventListener("click", (event) => {
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  if (button?.dataset.row) changeRows(button);
});
