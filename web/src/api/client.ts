// Requests to the server. Each carries the session's proof, without which its cookie is worth nothing.
import { withQuery, type Query } from "../lib/address";
import { keptStore } from "../lib/store";
import { common } from "../text/common";

const ROOT = "/api/v1";

export const proof = keptStore("localStorage", "proof");
/** The user for whom an administrator acts in this tab. */
export const actingFor = keptStore("sessionStorage", "as");

export class ApiError extends Error {
  constructor(
    /** 0 if the server did not answer. */
    readonly status: number,
    message: string,
    /** The key of the job file that is to blame. */
    readonly key: string | null = null,
    /** The message without that key. */
    readonly reason = message,
  ) {
    super(message);
  }
}

export function asApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError(0, common.noAnswer);
}

export function messageOf(error: unknown): string {
  return error instanceof Error && !(error instanceof TypeError) ? error.message : common.noAnswer;
}

function credentials(): Record<string, string> {
  return {
    ...(proof.value !== null && { "Stoker-Proof": proof.value }),
    ...(actingFor.value !== null && { "Stoker-As": actingFor.value }),
  };
}

function refusal(status: number, body: string): ApiError {
  try {
    const { error } = JSON.parse(body) as { error: { message: string; key?: string; reason?: string } };
    return new ApiError(status, error.message, error.key, error.reason);
  } catch {
    return new ApiError(status, common.strangeAnswer(status));
  }
}

interface Options {
  body?: unknown;
  signal?: AbortSignal;
}

export async function request(method: string, path: string, { body, signal }: Options = {}): Promise<Response> {
  const response = await fetch(ROOT + path, {
    method,
    signal,
    cache: "no-store",
    headers: { ...credentials(), ...(body !== undefined && { "Content-Type": "application/json" }) },
    body: body === undefined ? undefined : JSON.stringify(body),
  });
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

export async function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return (await (await request("GET", path, { signal })).json()) as T;
}

export async function send<T>(
  method: "POST" | "PUT" | "PATCH" | "DELETE",
  path: string,
  body?: unknown,
  signal?: AbortSignal,
): Promise<T> {
  return (await (await request(method, path, { body, signal })).json()) as T;
}

/** Posts bytes straight from the disk. It is not done with fetch(), which cannot tell how far it has come. */
export function upload<T>(
  path: string,
  body: Blob,
  onProgress: (sent: number) => void,
  signal?: AbortSignal,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const transfer = new XMLHttpRequest();
    transfer.open("POST", ROOT + path);
    const headers = { ...credentials(), "Content-Type": "application/octet-stream" };
    for (const [name, value] of Object.entries(headers)) transfer.setRequestHeader(name, value);
    transfer.upload.onprogress = (event) => onProgress(event.loaded);
    transfer.onloadend = () => {
      if (transfer.status === 0) reject(new ApiError(0, common.noAnswer));
      else if (transfer.status >= 300) reject(refusal(transfer.status, transfer.responseText));
      else resolve(JSON.parse(transfer.responseText) as T);
    };
    signal?.addEventListener("abort", () => transfer.abort(), { once: true });
    transfer.send(body);
  });
}

/** An address that works once without the proof, for what cannot send a header. */
async function withPass(path: string, query: Query): Promise<string> {
  const { pass } = await send<{ pass: string }>("POST", "/session/pass");
  return withQuery(ROOT + path, { ...query, pass });
}

export async function download(path: string, query: Query): Promise<void> {
  const link = document.createElement("a");
  link.href = await withPass(path, query);
  link.download = "";
  link.click();
}

export async function openSocket(path: string, query: Query): Promise<WebSocket> {
  const socket = new WebSocket(location.origin.replace(/^http/, "ws") + (await withPass(path, query)));
  socket.binaryType = "arraybuffer";
  return socket;
}
