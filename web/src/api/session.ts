// Signing in and out, and who is signed in.
import { navigate } from "../lib/router";
import { keptStore, Store } from "../lib/store";
import { actingFor, ApiError, get, messageOf, proof, send } from "./client";
import type { Caller, Server } from "./types";

export interface SignedIn {
  state: "in";
  caller: Caller;
  server: Server;
}

export type Session =
  | SignedIn
  | { state: "opening" }
  | { state: "unreachable"; trouble: string }
  | { state: "out"; method: "password" | "ticket"; trouble?: string };

/** The server's own account, which nobody can change or act for. */
export const OWNER = "owner";
const RETRY_MILLISECONDS = 2000;

export const session = new Store<Session>({ state: "opening" });

/** For pages, which are shown only while someone is signed in. */
export function signedIn(): SignedIn {
  if (session.value.state !== "in") throw new Error("nobody is signed in");
  return session.value;
}

async function describe(trouble?: string): Promise<Session> {
  if (proof.value === null) {
    return { state: "out", trouble, ...(await get<{ method: "password" | "ticket" }>("/session")) };
  }
  try {
    const [caller, server] = await Promise.all([get<Caller>("/whoami"), get<Server>("/server")]);
    return { state: "in", caller, server };
  } catch (error) {
    if (!(error instanceof ApiError) || ![401, 403, 404].includes(error.status)) throw error;
    (actingFor.value === null ? proof : actingFor).set(null);
    return describe(trouble);
  }
}

let latestRefresh = 0;

/** Asks the server who is signed in, until it answers. */
export async function refreshSession(trouble?: string): Promise<void> {
  const refresh = ++latestRefresh;
  const found = await describe(trouble).catch((error: unknown): Session => ({
    state: "unreachable",
    trouble: messageOf(error),
  }));
  if (refresh !== latestRefresh) return;
  session.set(found);
  if (found.state === "unreachable") setTimeout(() => void refreshSession(trouble), RETRY_MILLISECONDS);
}

export async function signIn(credentials: { user: string; password: string } | { ticket: string }): Promise<void> {
  actingFor.set(null);
  proof.set((await send<{ proof: string }>("POST", "/session", credentials)).proof);
  await refreshSession();
}

/** The job that is being written. It outlasts a reload, and a visit to another page of this tab. */
export const keptDraft = keptStore("sessionStorage", "draft");

export async function signOut(): Promise<void> {
  actingFor.set(null);
  await send("DELETE", "/session");
  proof.set(null);
  keptDraft.set(null);
  await refreshSession();
}

export async function actFor(user: string | null): Promise<void> {
  actingFor.set(user);
  session.set({ state: "opening" });
  navigate(user === null ? "/users" : "/jobs");
  await refreshSession();
}

/** Uses the ticket that `stoker open` put after the address's #, if there is one. */
async function arrive(): Promise<void> {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket === null) return refreshSession();
  navigate(location.pathname + location.search, { replace: true });
  await signIn({ ticket }).catch((error: unknown) => refreshSession(messageOf(error)));
}

export function startSession(): void {
  addEventListener("hashchange", () => void arrive());
  // Another tab has signed in or out.
  addEventListener("storage", (event) => {
    if (event.key === "stoker.proof") void refreshSession();
  });
  void arrive();
}
