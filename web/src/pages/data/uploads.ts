// Uploads files to the home, one after another. They go on while other pages are shown, and a broken one resumes.
import { actingFor, ApiError, get, messageOf, proof, upload } from "../../api/client";
import { withQuery, type Query } from "../../lib/address";
import { Store } from "../../lib/store";
import { data as text } from "../../text/data";
import { toast } from "../../ui/toasts";

/** A file of this size is worth asking the server how much of it has arrived before. */
const RESUMABLE_SIZE = 1024 * 1024;

interface Progress {
  name: string;
  done: number;
  count: number;
  sent: number;
  total: number;
  cancel: () => void;
}

export const progress = new Store<Progress | null>(null);
/** Counts the batches that have ended, so that a listing knows when to look again. */
export const batchesEnded = new Store(0);
let queue = Promise.resolve();

addEventListener("beforeunload", (event) => {
  if (progress.value) event.preventDefault();
});

async function sendFile(
  file: File,
  place: Query,
  onProgress: (sent: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const query = { ...place, version: `${file.size}-${file.lastModified}` };
  const { received } =
    file.size < RESUMABLE_SIZE
      ? { received: 0 }
      : await get<{ received: number }>(withQuery("/files/partial", query), signal);
  signal.throwIfAborted();
  const path = withQuery("/files/content", {
    ...query,
    size: file.size,
    offset: received,
    modified: `${Math.max(file.lastModified, 0)}000000`,
  });
  await upload(path, file.slice(received), (sent) => onProgress(received + sent), signal);
}

async function sendAll(files: File[], folder: string, place: Query, controller: AbortController): Promise<void> {
  const batch = {
    count: files.length,
    total: files.reduce((sum, { size }) => sum + size, 0),
    cancel: () => controller.abort(),
  };
  let before = 0;
  try {
    for (const [done, file] of files.entries()) {
      const name = file.webkitRelativePath || file.name;
      const report = (sent: number) => progress.set({ ...batch, name, done, sent: before + sent });
      report(0);
      await sendFile(file, { ...place, path: `${folder}/${name}` }, report, controller.signal);
      before += file.size;
    }
    toast(text.uploaded(files.length));
  } catch (error) {
    const wasRefused = error instanceof ApiError && error.status !== 0;
    if (!controller.signal.aborted) toast(wasRefused ? error.message : text.resumeHint(messageOf(error)), true);
  }
  progress.set(null);
  batchesEnded.set(batchesEnded.value + 1);
}

/** They are for one user's home, so they end when the page becomes another's. */
export function uploadFiles(files: File[], folder: string, place: Query): void {
  const controller = new AbortController();
  const watches = [actingFor, proof].map((store) => store.watch(() => controller.abort()));
  queue = queue
    .then(() => sendAll(files, folder, place, controller))
    .then(() => watches.forEach((forget) => forget()));
}
