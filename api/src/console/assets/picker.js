// While another tool is picked but not yet opened, the form of the open one cannot be run.

const picker = /** @type {HTMLSelectElement} */ (document.querySelector(".picker select"));
const workbench = /** @type {HTMLElement} */ (document.querySelector(".workbench"));

picker.addEventListener("change", () => {
  workbench.inert = !picker.selectedOptions[0]?.defaultSelected;
});
window.addEventListener("pageshow", () => {
  picker.form?.reset();
  workbench.inert = false;
});
