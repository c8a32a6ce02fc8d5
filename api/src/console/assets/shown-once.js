// This page answers a POST that made a secret. Reloading it must not make another.

const onward = /** @type {HTMLAnchorElement} */ (document.querySelector("#onward"));
history.replaceState(null, "", onward.href);
