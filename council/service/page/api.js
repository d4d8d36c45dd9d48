// Every request to the service. EventSource and plain links cannot carry the token, so all use fetch.
import { complain, h } from "./dom.js";

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

async function request(path, { headers, ...options } = {}) {
  const authorization = `Bearer ${token.get()}`;
  const response = await fetch(`/api/${path}`, { ...options, headers: { ...headers, authorization } });
  if (response.status === 401) dispatchEvent(new Event("token-refused"));
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `The service answered ${response.status}.`), {
    status: response.status,
  });
}

export const jobPath = (id, rest = "") => `jobs/${encodeURIComponent(id)}${rest}`;
export const get = async (path, signal) => (await request(path, { signal })).json();

export async function post(path, body = {}) {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

export async function downloadPatch(jobId, leg) {
  try {
    const response = await request(jobPath(jobId, leg ? `/patch?${new URLSearchParams({ leg })}` : "/patch"));
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: leg ? `${jobId}-${leg}.patch` : `${jobId}.patch` }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    complain(error.message);
  }
}

export const transcript = (jobId, leg) => get(jobPath(jobId, `/transcript?${new URLSearchParams({ leg })}`));

/** Adds a job's events to `events` as they come, going on after the last one there. */
export async function stream(jobId, events, signal, onMore) {
  const headers = events.length ? { "last-event-id": events.at(-1).id } : {};
  const response = await request(jobPath(jobId, "/events"), { headers, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) events.push(JSON.parse(line.slice(5)));
    onMore();
  }
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs `work` until it returns true or `signal` aborts. It rides out outages, and rests in a hidden tab. */
export async function repeat(ms, signal, work) {
  let failing = false;
  while (!signal.aborted) {
    try {
      const done = await work();
      if (failing) complain();
      if (done) return;
      failing = false;
    } catch (error) {
      if (signal.aborted) return;
      if (error.status < 500) return complain(error.message);
      complain(`${error.status ? error.message : "The service does not answer."} Trying again.`);
      failing = true;
    }
    do await pause(ms);
    while (document.hidden && !signal.aborted);
  }
}
