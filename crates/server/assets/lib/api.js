// The app's only way to the server.

export class Refusal extends Error {
  /** @param {string} message @param {number} status @param {string} [code] */
  constructor(message, status, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export const credentials = { csrfToken: "" };

/** Tells of each edit that is saved, since some are made in place, without drawing the page again. */
export const edits = new EventTarget();

/** @param {Values} query Blank values are left out. */
export function search(query) {
  const entries = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return entries.length ? `?${new URLSearchParams(entries)}` : "";
}

/**
 * The fields that were edited, so that a save leaves a colleague's other changes.
 * @param {Values} read @param {Values} values
 */
export function edited(read, values) {
  const entries = Object.entries(values).map(([key, value]) => [key, value ?? null]);
  const changed = entries.filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(read[key] ?? null));
  return Object.fromEntries(changed);
}

/** @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<any>} */
async function call(method, path, body) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const response = await fetch(`/api/v1${path}`, {
    method,
    headers: { "X-CSRF-Token": credentials.csrfToken, ...(isJson && { "Content-Type": "application/json" }) },
    body: isJson ? JSON.stringify(body) : /** @type {FormData | undefined} */ (body),
  }).catch(() => {
    throw new Refusal("The server cannot be reached. Check your connection, and try again.", 0);
  });
  const reply = await response.json().catch(() => undefined);
  if (response.ok && reply !== undefined) return reply;
  throw new Refusal(
    reply?.message ?? `The server's reply (${response.status}) cannot be read.`,
    response.status,
    reply?.code,
  );
}

/** @param {string} path @param {Values} query */
export const get = (path, query = {}) => call("GET", path + search(query));
/** @param {string} path @param {unknown} body */
export const post = (path, body = {}) => call("POST", path, body);
/** @param {string} path @param {unknown} body */
export async function put(path, body) {
  const reply = await call("PUT", path, body);
  edits.dispatchEvent(new Event("saved"));
  return reply;
}
/** @param {string} path @param {unknown} body */
export const patch = (path, body) => call("PATCH", path, body);
/** @param {string} path */
export const remove = (path) => call("DELETE", path);

/** @template {keyof Lists} Path @param {Path} path @param {Values} [query] @returns {Promise<Lists[Path][]>} */
export const list = (path, query) => get(path, query);

const POLL_MS = 600;

/**
 * Calls `step` until it gives false or `signal` is aborted. A lost connection is waited out.
 * @param {AbortSignal} signal @param {() => Promise<boolean>} step @param {(error: unknown) => void} failed
 */
export async function poll(signal, step, failed) {
  for (let wait = POLL_MS; ;) {
    await new Promise((resolve) => setTimeout(resolve, wait));
    const started = performance.now();
    try {
      if (signal.aborted || !(await step())) return;
      // The totals of a large run are dear, so the server gets time for the run itself.
      wait = Math.max(POLL_MS, 4 * (performance.now() - started));
    } catch (error) {
      if (!(error instanceof Refusal && (error.status === 0 || error.status >= 500))) return failed(error);
      wait = 5 * POLL_MS;
    }
  }
}
