// Counts the tool window down from the server's figure, so the browser's clock may be wrong.

const timer = /** @type {HTMLElement} */ (document.querySelector("[data-left-ms]"));
const end = Date.now() + Number(timer.dataset.leftMs);

function tick() {
  const seconds = Math.max(0, Math.ceil((end - Date.now()) / 1000));
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60];
  timer.textContent = parts.map((part) => String(Math.floor(part)).padStart(2, "0")).join(":");
  if (seconds > 0) return;
  clearInterval(ticking);
  for (const state of document.querySelectorAll("[data-window]")) state.toggleAttribute("hidden");
}

const ticking = setInterval(tick, 250);
