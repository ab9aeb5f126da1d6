// Makes a tar archive of a chosen folder. It only refers to the files, so the browser sends them from the disk.

const BLOCK = 512;
const encoder = new TextEncoder();

function header(type: "0" | "x", size: number, mode: number, modified: number): Uint8Array<ArrayBuffer> {
  const block = new Uint8Array(BLOCK);
  const put = (at: number, text: string) => block.set(encoder.encode(text), at);
  const putOctal = (at: number, digits: number, value: number) => put(at, value.toString(8).padStart(digits, "0"));
  put(0, "file");
  putOctal(100, 7, mode);
  putOctal(124, 12, size);
  putOctal(136, 11, Math.max(Math.floor(modified / 1000), 0));
  put(148, `        ${type}`);
  put(257, "ustar\u000000");
  putOctal(
    148,
    7,
    block.reduce((sum, byte) => sum + byte, 0),
  );
  return block;
}

function padding(size: number): Uint8Array<ArrayBuffer> {
  return new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);
}

/** A pax record, which holds a path of any length and script. It begins with its own length. */
function pathRecord(path: string): Uint8Array<ArrayBuffer> {
  const rest = ` path=${path}\n`;
  const size = encoder.encode(rest).length;
  return encoder.encode(`${size + String(size + String(size).length).length}${rest}`);
}

/** A browser tells no permissions, so a file is executable if it is a script or a program. */
async function modeOf(file: File): Promise<number> {
  const start = await file.slice(0, 4).text();
  return start.startsWith("#!") || start === "\u007fELF" ? 0o755 : 0o644;
}

/** The paths are those within the folder. Git's own files are not worth sending. */
export async function tarOf(files: File[]): Promise<Blob> {
  const parts: BlobPart[] = [];
  for (const file of files) {
    const path = file.webkitRelativePath.replace(/^[^/]*\//, "");
    if (path.split("/").includes(".git")) continue;
    const record = pathRecord(path);
    parts.push(header("x", record.length, 0o644, 0), record, padding(record.length));
    parts.push(header("0", file.size, await modeOf(file), file.lastModified), file, padding(file.size));
  }
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}
