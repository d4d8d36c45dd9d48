// Every request to the service. EventSource and plain links cannot carry the token, so all use fetch.
import { complain, h } from "./dom.js";

/** Kept for every tab of this site. */
const kept = (name) => ({
  get: () => localStorage.getItem(name),
  set: (value) => localStorage.setItem(name, value),
  forget: () => localStorage.removeItem(name),
});
export const token = kept("token");
export const person = kept("person");

/** Every failure to get a whole answer becomes an error that a person can read. It has no `status`. */
async function answered(work, signal) {
  try {
    return await work;
  } catch (error) {
    throw signal?.aborted ? error : new Error("The service does not answer.");
  }
}

async function request(path, { headers, ...options } = {}) {
  const authorization = `Bearer ${token.get()}`;
  const sent = fetch(`/api/${path}`, { ...options, headers: { ...headers, authorization } });
  const response = await answered(sent, options.signal);
  if (response.status === 401) dispatchEvent(new Event("token-refused"));
  if (response.ok) {
    complain();
    return response;
  }
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `The service answered ${response.status}.`), {
    status: response.status,
  });
}

/** A path with those of the parameters that have a value. */
export function withQuery(path, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return query.size ? `${path}?${query}` : path;
}

export const jobPath = (id, rest = "") => `jobs/${encodeURIComponent(id)}${rest}`;
export const get = async (path, signal) => answered((await request(path, { signal })).json(), signal);

export async function post(path, body = {}, more = {}) {
  const headers = { "content-type": "application/json", ...more };
  return answered((await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json());
}

/** Starts a job. Until that is seen to have worked, each try has the same key, so at most one is paid for. */
export async function start(path, body) {
  const name = `key for ${path}`;
  const key = sessionStorage.getItem(name) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(name, key);
  try {
    const job = await post(path, { ...body, submitted_by: person.get() || null }, { "idempotency-key": key });
    sessionStorage.removeItem(name);
    return job;
  } catch (error) {
    if (error.status !== 409) throw error;
    sessionStorage.removeItem(name);
    const [, earlier] = error.message.match(/Idempotency-Key started job (\w+)/) ?? [];
    if (!earlier) throw error;
    throw new Error(
      `Your earlier try did start job ${earlier}, with other choices. Press again to start another.`,
    );
  }
}

export async function downloadPatch(jobId, leg) {
  try {
    const response = await request(withQuery(jobPath(jobId, "/patch"), { leg }));
    const href = URL.createObjectURL(await answered(response.blob()));
    h("a", { href, download: leg ? `${jobId}-${leg}.patch` : `${jobId}.patch` }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    complain(error.message);
  }
}

/** Adds a job's events to `events` as they come, going on after the last one there. */
export async function stream(jobId, events, signal, onMore) {
  const headers = events.length ? { "last-event-id": events.at(-1).id } : {};
  const response = await request(jobPath(jobId, "/events"), { headers, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  const read = () => answered(reader.read(), signal);
  for (let chunk = await read(); !chunk.done; chunk = await read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) events.push(JSON.parse(line.slice(5)));
    onMore();
  }
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs `work` until it returns true or `signal` aborts. It rides out outages, and rests in a hidden tab. */
export async function repeat(ms, signal, work) {
  while (!signal.aborted) {
    try {
      if (await work()) return;
    } catch (error) {
      if (signal.aborted || error.status === 401) return;
      if (error.status < 500) return complain(error.message);
      complain(`${error.message} Trying again.`);
    }
    do await pause(ms);
    while (document.hidden && !signal.aborted);
  }
}

/** Returns `load(path, version)`: its `value` or `error` so far. It is fetched anew for each version. */
export function loader(signal, onChange) {
  const entries = new Map();
  async function fetchInto(entry, path, version) {
    entry.busy = true;
    try {
      Object.assign(entry, { value: await get(path, signal), error: null, version });
    } catch (error) {
      entry.error = error.message;
      if (error.status < 500) entry.version = version;
      if (signal.aborted) return;
      onChange();
      await pause(2000);
    }
    entry.busy = false;
    if (!signal.aborted) onChange();
  }
  return (path, version = "") => {
    const entry = entries.get(path) ?? entries.set(path, {}).get(path);
    if (entry.version !== version && !entry.busy) fetchInto(entry, path, version);
    return entry;
  };
}
