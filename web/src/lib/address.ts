// Builds and reads addresses. The API writes a byte that is not UTF-8 as U+10FF00 + byte; in a URL it is %XX.

export type Query = Record<string, string | number | boolean | null | undefined | readonly (string | number)[]>;

const RAW_BYTES = 0x10ff00;

export function encode(text: string): string {
  return text.replace(/[^\w.~-]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    if (code >= RAW_BYTES + 0x80) return `%${(code - RAW_BYTES).toString(16)}`;
    return encodeURIComponent(code >= 0xd800 && code <= 0xdfff ? "\ufffd" : character);
  });
}

/** Leaves out what is empty, false or missing, and repeats the name for each item of a list. */
export function withQuery(path: string, query: Query, escape: (text: string) => string = encode): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value]
      .flat()
      .filter((item) => item !== undefined && item !== null && item !== false && item !== "")
      .map((item) => `${name}=${escape(String(item))}`),
  );
  return pairs.length > 0 ? `${path}?${pairs.join("&")}` : path;
}

/** The address of a view, which keeps slashes and commas readable. */
export function viewAddress(path: string, query: Query): string {
  return withQuery(path, query, (text) =>
    new URLSearchParams({ text }).toString().slice("text=".length).replace(/%2F/g, "/").replace(/%2C/g, ","),
  );
}
