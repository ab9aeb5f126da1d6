// The language and the theme: the browser's own, until the user chooses.
import { keptStore, Store } from "./store";

export type Language = "en" | "zh-CN";

export const chosenLanguage = keptStore("localStorage", "language");
export const chosenTheme = keptStore("localStorage", "theme");

export const language = new Store<Language>("en");
export const isDark = new Store(false);

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function apply(): void {
  const wanted = chosenLanguage.value ?? navigator.languages.find((tag) => /^(en|zh)\b/.test(tag)) ?? "en";
  const dark = chosenTheme.value === null ? systemIsDark.matches : chosenTheme.value === "dark";
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  isDark.set(dark);
  language.set(wanted.startsWith("zh") ? "zh-CN" : "en");
  document.documentElement.lang = language.value;
}

chosenLanguage.watch(apply);
chosenTheme.watch(apply);
systemIsDark.addEventListener("change", apply);
apply();
