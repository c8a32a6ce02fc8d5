// The functions of src/native.rs.

export type Bytes = Uint8Array<ArrayBuffer>;

export interface UrlParts {
  href: string;
  origin: string;
  protocol: string;
  username: string;
  password: string;
  host: string;
  hostname: string;
  port: string;
  pathname: string;
  search: string;
  hash: string;
}

export function send(head: string, body: Bytes): void;
export function cancel(id: number): void;
export function log(line: string): void;
export function succeed(json: string): void;
export function fail(code: string, message: string): void;

export function encode(text: string): Bytes;
export function decode(bytes: Bytes, encoding: string, fatal: boolean): string | undefined;
export function encodingName(label: string): string | undefined;
/** Undefined where `JSON.parse` must decide. */
export function parseJson(bytes: Bytes): unknown;

export function parseUrl(input: string, base: string | undefined): UrlParts | undefined;
export function setUrlPart(href: string, part: keyof UrlParts, value: string): UrlParts;
export function parseQuery(query: string): [string, string][];
export function encodeQueryPart(part: string): string;

export function random(): number;
export function randomBoundary(): string;
export function randomBytes(length: number): Bytes;
export function hash(algorithm: string, data: Bytes, key: Bytes | undefined): Bytes;

export function collate(
  left: string,
  right: string,
  numeric: boolean,
  accents: boolean,
  letterCase: boolean,
): number;

// Built into QuickJS-ng.
declare global {
  var performance: { now(): number };
  class DOMException extends Error {
    constructor(message?: string, name?: string);
  }
}
