// Sends a chosen file in place of the pasted spec, without laying megabytes out in a text area.

const picker = /** @type {HTMLInputElement} */ (document.querySelector("#spec-file"));
let spec = "";

picker.addEventListener("change", async () => {
  picker.setCustomValidity("The file is still being read.");
  try {
    spec = (await picker.files?.[0]?.text()) ?? "";
    picker.setCustomValidity("");
  } catch {
    picker.setCustomValidity("This file cannot be read.");
  }
});

picker.form?.addEventListener("formdata", ({ formData }) => {
  if (picker.files?.length && formData.has("openapi")) formData.set("openapi", spec);
});
