// The choice of language and theme.
import { chosenLanguage, chosenTheme, language } from "../lib/preferences";
import { useStore } from "../lib/store";
import { shell } from "../text/shell";
import { Select } from "../ui/fields";

export function Preferences() {
  return (
    <div class="preferences">
      <Select
        label={shell.language}
        value={useStore(language)}
        choices={[
          ["en", "English"],
          ["zh-CN", "简体中文"],
        ]}
        onChange={(tag) => chosenLanguage.set(tag)}
      />
      <Select
        label={shell.theme}
        value={useStore(chosenTheme) ?? ""}
        choices={[
          ["", shell.system],
          ["light", shell.light],
          ["dark", shell.dark],
        ]}
        onChange={(theme) => chosenTheme.set(theme || null)}
      />
    </div>
  );
}
