// Everything that a tool sees beyond QuickJS's own built-ins. docs/javascript.md lists the same.

import { AbortController, AbortSignal } from "./abort.js";
import { Blob, File } from "./blob.js";
import { structuredClone } from "./clone.js";
import { console } from "./console.js";
import { crypto } from "./crypto.js";
import { TextDecoder, TextEncoder } from "./encoding.js";
import { fetch } from "./fetch.js";
import { FormData } from "./form-data.js";
import { Headers } from "./headers.js";
import "./json.js";
import "./dates.js";
import "./locale.js";
import { Request, Response } from "./messages.js";
import { random } from "./native.js";
import { clearTimeout, performance, setInterval, setTimeout } from "./timers.js";
import { URL, URLSearchParams } from "./url.js";

Object.assign(globalThis, {
  AbortController,
  AbortSignal,
  Blob,
  File,
  FormData,
  Headers,
  Request,
  Response,
  TextDecoder,
  TextEncoder,
  URL,
  URLSearchParams,
  clearInterval: clearTimeout,
  clearTimeout,
  console,
  crypto,
  fetch,
  performance,
  self: globalThis,
  setInterval,
  setTimeout,
  structuredClone,
});

// The built-in generator's state is in the snapshot, so every run would draw the same numbers.
Math.random = random;
