// Each area's words stand in one file, in both languages. The English ones give the type that the Chinese must have.
import { language } from "../lib/preferences";

/** An object whose members are always those of the current language. */
export function catalogue<T extends object>(english: T, chinese: NoInfer<T>): T {
  return new Proxy(english, {
    get: (_target, key) => (language.value === "en" ? english : chinese)[key as keyof T],
  });
}

/** In English: "1 job", "1,200 jobs". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
