// A list of arguments as one line, quoted as for a shell, and back.

export function joinWords(words: string[]): string {
  return words
    .map((word) => (/^[\p{L}\p{N}_@%+=:,./{}-]+$/u.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`))
    .join(" ");
}

/** Nothing is expanded. A quote that is still being typed lasts to the end. */
export function splitWords(line: string): string[] {
  const words = line.match(/(?:'[^']*'?|"(?:\\.|[^"\\])*"?|\\.?|[^\s'"\\])+/gs) ?? [];
  return words.map((word) =>
    word.replace(
      /'([^']*)'?|"((?:\\.|[^"\\])*)"?|\\(.?)/gs,
      (_all, single?: string, double?: string, escaped?: string) =>
        single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped ?? "",
    ),
  );
}
