// The hold above the button follows the one that is typed.

const field = document.querySelector("#field-hold");
const quoted = document.querySelector("#quoted-hold");

if (field instanceof HTMLInputElement && quoted) {
  field.addEventListener("input", () => {
    quoted.textContent = `$${field.value.trim().replace(/^\$/, "") || field.placeholder}`;
  });
}
