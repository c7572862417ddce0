// The public API, and nothing else. Paths are relative, so the console works under a proxy's prefix.

const KEY_ITEM = "rarefy-key";
const POLL_SECONDS = 0.5;
const RETRY_MILLISECONDS = 1000;

export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
    this.needsKey = status === 401 || (status === 403 && storedKey() !== null);
    this.mayPass = [0, 502, 503, 504].includes(status);
  }
}

/** A number that is sent as it was typed. To a method, 1.0 means all of the columns, and 1 means one of them. */
export class Numeral {
  constructor(text) {
    const number = String(Number(text));
    this.text = text.includes(".") && /^-?\d+$/.test(number) ? `${number}.0` : number;
  }
}

export const storedKey = () => sessionStorage.getItem(KEY_ITEM);
export const storeKey = (key) => sessionStorage.setItem(KEY_ITEM, key);
export const forgetKey = () => sessionStorage.removeItem(KEY_ITEM);

export const get = async (path, query) =>
  (await send("GET", query ? `${path}?${new URLSearchParams(query)}` : path)).json();
export const post = async (path, body) => (await send("POST", path, body)).json();
export const put = async (path, body) => (await send("PUT", path, body)).json();
export const remove = (path) => send("DELETE", path);
export const getFile = async (path) => (await send("GET", path)).blob();

/** For a thing that another refers to, and that may have been deleted since. */
export function getIfKept(path) {
  return get(path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

export async function getAll(path) {
  const items = [];
  for (let page = {}; page.next_cursor !== null; items.push(...page.items)) {
    page = await get(path, page.next_cursor ? { limit: 500, cursor: page.next_cursor } : { limit: 500 });
  }
  return items;
}

/** This is the one call that does not use fetch, which cannot report an upload's progress. */
export function upload(path, file, options = {}, onProgress = () => {}) {
  const form = new FormData();
  for (const [name, value] of Object.entries(options))
    form.append(name, typeof value === "string" ? value : toJson(value));
  form.append("file", file);
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", path);
    request.responseType = "json";
    for (const header of Object.entries(authorization())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(unreachable());
    request.onload = () =>
      request.status === 201 ? resolve(request.response) : reject(refusal(request.status, request.response));
    request.send(form);
  });
}

export const isActive = (job) => job.status === "queued" || job.status === "running";

/** Give the job once it has ended. A job outlives a restart of the server, and so does this. */
export async function follow(job, signal, onChange) {
  while (isActive(job)) {
    onChange(job);
    try {
      job = await get(`v1/jobs/${job.id}`, { wait: POLL_SECONDS });
    } catch (error) {
      if (!error.mayPass) throw error;
      job = { ...job, stage: "waiting for the server to answer" };
      await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
    }
    signal.throwIfAborted();
  }
  return job;
}

export async function download(path, name) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(await getFile(path)); // a plain link could not carry the key
  link.click();
  URL.revokeObjectURL(link.href);
}

async function send(method, path, body) {
  const headers = { ...authorization(), ...(body && { "Content-Type": "application/json" }) };
  const reply = await fetch(path, { method, headers, body: body && toJson(body) }).catch(() => {
    throw unreachable();
  });
  if (!reply.ok) throw refusal(reply.status, await reply.json().catch(() => null));
  return reply;
}

function toJson(value) {
  if (value instanceof Numeral) return value.text;
  if (Array.isArray(value)) return `[${value.map(toJson)}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const given = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${given.map(([name, item]) => `${JSON.stringify(name)}:${toJson(item)}`)}}`;
}

const authorization = () => (storedKey() ? { Authorization: `Bearer ${storedKey()}` } : {});
const unreachable = () => new ApiError(0, "The server did not answer; check that it is running, then try again.");
const refusal = (status, problem) => new ApiError(status, problem?.detail ?? `The server answered ${status}.`);
