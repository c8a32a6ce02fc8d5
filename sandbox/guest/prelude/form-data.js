import { Blob, File, joinBytes } from "./blob.js";
import { Entries, VALUE } from "./entries.js";
import * as native from "./native.js";

/** @extends {Entries<string | File>} */
export class FormData extends Entries {
  /** @type {(value: unknown, filename?: string) => string | File} */
  [VALUE](value, filename) {
    if (value instanceof File && filename === undefined) return value;
    if (value instanceof Blob) return new File([value], filename ?? "blob", { type: value.type });
    if (filename === undefined) return String(value);
    throw new TypeError("a field with a file name must be a Blob, as in new Blob([data])");
  }
}

/** @param {string} text */
function withCrlf(text) {
  return text.replace(/\r\n?|\n/g, "\r\n");
}

/** @param {string} name */
function quoted(name) {
  return `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;
}

/** @param {FormData} form */
export function encodeMultipart(form) {
  const boundary = `----toolsmith${native.randomBoundary()}`;
  const parts = [...form].flatMap(([name, value]) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(withCrlf(name))}`;
    if (typeof value === "string") return [`${head}\r\n\r\n${withCrlf(value)}\r\n`];
    const type = value.type || "application/octet-stream";
    const fileHead = `${head}; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`;
    return [fileHead, value, "\r\n"];
  });
  return {
    bytes: joinBytes([...parts, `--${boundary}--\r\n`]),
    type: `multipart/form-data; boundary=${boundary}`,
  };
}
