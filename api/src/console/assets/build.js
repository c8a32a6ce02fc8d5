// Keeps a build's page up to date. The server renders every part; this only puts them in place.

const RETRY_AFTER_MS = 2000;

const offline = /** @type {HTMLElement} */ (document.querySelector("#offline"));

/** Pieces of a draft are not stored, so those sent while nobody listened are gone. */
let hasMissedPieces = false;

/** @param {string} html Parts of the page. One that is new is a finished step. */
function place(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const part of template.content.querySelectorAll(".part")) {
    const shown = document.getElementById(part.id);
    if (!shown) {
      document.querySelector("#now")?.before(part);
    } else if (shown.getAttribute("data-version") !== part.getAttribute("data-version")) {
      shown.replaceWith(part);
    }
  }
}

/** @param {{attempt: number, text: string}} piece */
function type({ attempt, text }) {
  const block = document.querySelector(`#streaming[data-attempt="${attempt}"]`);
  if (!block) return;
  const isAtEnd = block.scrollHeight - block.scrollTop - block.clientHeight < 40;
  block.append(hasMissedPieces ? `…${text}` : text);
  hasMissedPieces = false;
  if (isAtEnd) block.scrollTop = block.scrollHeight;
}

/** @param {string} url */
function listen(url) {
  const source = new EventSource(url);
  let isFirstUpdate = true;
  source.addEventListener("draft_piece", (event) => type(JSON.parse(event.data)));
  source.addEventListener("update", (event) => {
    /** @type {{parts: string, ended: boolean}} */
    const { parts, ended } = JSON.parse(event.data);
    place(parts);
    hasMissedPieces = isFirstUpdate && document.querySelector("#streaming") !== null;
    isFirstUpdate = false;
    offline.hidden = true;
    if (ended) source.close();
  });
  // A browser reconnects by itself only after some failures, and not after a proxy's 502.
  source.addEventListener("error", () => {
    source.close();
    offline.hidden = false;
    setTimeout(() => void reconnect(url), RETRY_AFTER_MS);
  });
}

/** @param {string} url */
async function reconnect(url) {
  const page = await fetch(location.href, { method: "HEAD" }).catch(() => null);
  // The session or the right to see this build has ended, and the page says which.
  if (page && (page.redirected || [403, 404].includes(page.status))) location.reload();
  else listen(url);
}

const live = document.querySelector("#build")?.getAttribute("data-live");
if (live) listen(live);
