// The app's only way to the server.

export class Refusal extends Error {
  /** @param {string} message @param {number} status @param {Partial<Api["Error"]>} reply */
  constructor(message, status, { code, current } = {}) {
    super(message);
    this.status = status;
    this.code = code;
    /** @type {any} The record that stood in the way of a write. */
    this.current = current;
  }
}

/** @param {unknown} error @param {Api["ErrorCode"]} code @returns {error is Refusal} */
export const isRefusal = (error, code) => error instanceof Refusal && error.code === code;

export const session = {
  isViewer: false,
  csrfToken: "",
  /** A browser's windows share one sign-in, so each request names the workspace that its own window shows. */
  workspaceId: "",
  /** @type {(refusal: Refusal) => Promise<boolean>} Says whether the refusal's cause has been mended. */
  recover: async () => false,
};

/** Tells of each edit that is saved, since some are made in place, without drawing the page again. */
export const edits = new EventTarget();

/** @param {Values} query Blank values are left out. */
export function search(query) {
  const entries = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return entries.length ? `?${new URLSearchParams(entries)}` : "";
}

/** @typedef {{revision?: string, signal?: AbortSignal}} Terms A write is refused if the record has left `revision`. */

/**
 * Sends a request once, whatever has become of the sign-in.
 * @param {string} method @param {string} path @param {unknown} [body] @param {Terms} terms @returns {Promise<any>}
 */
export async function send(method, path, body, { revision, signal } = {}) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const response = await fetch(`/api/v1${path}`, {
    method,
    signal,
    headers: {
      "X-CSRF-Token": session.csrfToken,
      "X-Workspace-Id": session.workspaceId,
      ...(revision && { "If-Match": `"${revision}"` }),
      ...(isJson && { "Content-Type": "application/json" }),
    },
    body: isJson ? JSON.stringify(body) : /** @type {FormData | undefined} */ (body),
  }).catch(() => {
    throw new Refusal("The server cannot be reached. Check your connection, and try again.", 0);
  });
  const reply = await response.json().catch(() => undefined);
  if (response.ok && reply !== undefined) return reply;
  const message = reply?.message ?? `The server's reply (${response.status}) cannot be read.`;
  throw new Refusal(message, response.status, reply ?? {});
}

/** @type {typeof send} A request that the sign-in has kept out did nothing, so it is safe to send again. */
async function call(...request) {
  try {
    return await send(...request);
  } catch (error) {
    if (error instanceof Refusal && (await session.recover(error))) return send(...request);
    throw error;
  }
}

/** @param {string} path @param {Values} query */
export const get = (path, query = {}) => call("GET", path + search(query));
/** @param {string} path @param {unknown} body @param {Terms} [terms] */
export const post = (path, body = {}, terms) => call("POST", path, body, terms);
/** Records are edited through `saveEdit`, which supplies the terms. @param {string} path @param {unknown} body @param {Terms} [terms] */
export async function put(path, body, terms) {
  const reply = await call("PUT", path, body, terms);
  edits.dispatchEvent(new Event("saved"));
  return reply;
}
/** @param {string} path @param {unknown} body */
export const patch = (path, body) => call("PATCH", path, body);
/** @param {string} path @param {Terms} [terms] */
export const remove = (path, terms) => call("DELETE", path, undefined, terms);

/** @param {string} path @param {Values} query */
export async function download(path, query = {}) {
  // The browser does not say why a download failed, so an ended sign-in has to be found first.
  await get("/auth/me");
  const href = `/api/v1${path}${search({ ...query, inWorkspace: session.workspaceId })}`;
  Object.assign(document.createElement("a"), { href, download: "" }).click();
}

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
