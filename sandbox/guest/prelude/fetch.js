// Hands requests to the host, which sends them and answers in a later turn.

import { BYTES } from "./blob.js";
import { ENTRIES } from "./entries.js";
import { hostError, placeIn } from "./errors.js";
import { Request, Response, SIGNAL } from "./messages.js";
import * as native from "./native.js";

/**
 * @typedef {object} ResponseHead
 * @property {number} status
 * @property {string} statusText
 * @property {string} url
 * @property {boolean} redirected
 * @property {[string, string][]} headers
 *
 * @typedef {{ code: string, message: string }} Failure
 * @typedef {{ id: number } & ({ response: ResponseHead } | { failure: Failure })} Answer
 */

const REDIRECTS = [301, 302, 303, 307, 308];
const NO_BODY = new Uint8Array();

/** @type {Map<number, (answer: Answer, body: native.Bytes) => void>} */
export const pendingRequests = new Map();
let lastId = 0;

/** @type {(input: unknown, init?: import("./messages.js").RequestInit) => Promise<Response>} */
export function fetch(input, init) {
  // Taken now, while the tool's line is on the stack.
  const { stack } = new Error();
  return new Promise((resolve, reject) => {
    const request = new Request(input, init);
    const signal = request[SIGNAL];
    signal?.throwIfAborted();
    const id = send(request, placeIn(stack));

    signal?.addEventListener("abort", () => {
      if (pendingRequests.delete(id)) native.cancel(id);
      reject(signal.reason);
    });
    pendingRequests.set(id, (answer, body) => {
      if ("failure" in answer) {
        reject(hostError(answer.failure, stack));
      } else if (request.redirect === "error" && REDIRECTS.includes(answer.response.status)) {
        const message = "the API answered with a redirect, and the request has redirect: 'error'";
        reject(hostError({ code: "network_error", message }, stack));
      } else {
        resolve(toResponse(answer.response, body));
      }
    });
  });
}

/** @type {(answer: Answer, body: native.Bytes) => void} */
export function answer(answer, body) {
  const settle = pendingRequests.get(answer.id);
  pendingRequests.delete(answer.id);
  settle?.(answer, body);
}

/** @type {(request: Request, place: string) => number} */
function send(request, place) {
  const body = request[BYTES];
  const head = {
    id: ++lastId,
    place,
    connector: request.connector?.toWellFormed(),
    method: request.method.toWellFormed(),
    url: request.url.toWellFormed(),
    headers: request.headers[ENTRIES].map(([name, value]) => [name, value.toWellFormed()]),
    hasBody: body !== null,
    manualRedirect: request.redirect !== "follow",
  };
  native.send(JSON.stringify(head), body ?? NO_BODY);
  return head.id;
}

/** @type {(head: ResponseHead, body: native.Bytes) => Response} */
function toResponse({ status, statusText, url, redirected, headers }, body) {
  const response = new Response(null, { status, statusText });
  // The host has checked these already.
  response.headers[ENTRIES] = headers;
  return Object.assign(response, { url, redirected, [BYTES]: body });
}
