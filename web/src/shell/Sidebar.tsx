// The navigation: a column in a wide window, and a menu in a narrow one.
import { useEffect, useState } from "preact/hooks";
import { signedIn, signOut } from "../api/session";
import { usePath } from "../lib/router";
import { shell } from "../text/shell";
import { Button } from "../ui/Button";
import { Icon, type IconName } from "../ui/Icon";
import { Brand } from "./Brand";
import { Preferences } from "./Preferences";

type Place =
  | "jobs"
  | "submit"
  | "frameworks"
  | "clouds"
  | "usage"
  | "files"
  | "datasets"
  | "images"
  | "secrets"
  | "account"
  | "users"
  | "audit";

interface Group {
  title?: string;
  places: Partial<Record<Place, IconName>>;
}

function groups(): Group[] {
  const { caller, server } = signedIn();
  const administers = server.team && caller.user.admin;
  return [
    { places: { jobs: "jobs", submit: "plus" } },
    { title: shell.compute, places: { clouds: "server", frameworks: "layers", usage: "bars" } },
    { title: shell.data, places: { files: "folder", datasets: "database", images: "box" } },
    {
      title: shell.settings,
      places: { secrets: "lock", account: "person", ...(!administers && { audit: "clock" }) },
    },
    ...(administers
      ? [{ title: shell.administration, places: { users: "people", audit: "clock" } } as const]
      : []),
  ];
}

export function Sidebar({ onSkip }: { onSkip: () => void }) {
  const path = usePath();
  const [isOpen, setOpen] = useState(false);
  const { caller, server } = signedIn();
  const first = path.split("/")[1];
  const current = first === "" || first === "compare" ? "jobs" : first;
  useEffect(() => setOpen(false), [path]);
  return (
    <header class={`sidebar ${isOpen ? "open" : ""}`}>
      <button type="button" class="button skip" onClick={onSkip}>
        {shell.skip}
      </button>
      <div class="sidebar-top">
        <a href="/jobs">
          <Brand />
        </a>
        <button
          type="button"
          class="button quiet bare menu"
          aria-label={shell.menu}
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          <Icon name={isOpen ? "close" : "menu"} />
        </button>
      </div>
      <nav aria-label={shell.navigation}>
        {groups().map(({ title, places }, index) => (
          <div key={index}>
            {title && <p>{title}</p>}
            {Object.entries(places).map(([place, icon]) => (
              <a key={place} href={`/${place}`} aria-current={place === current ? "page" : undefined}>
                <Icon name={icon} />
                {shell[place as Place]}
              </a>
            ))}
          </div>
        ))}
      </nav>
      <div class="sidebar-foot">
        <Preferences />
        <div class="row">
          <span class="grow cut">{server.team ? caller.user.name : `Stoker ${server.version}`}</span>
          <Button label={shell.signOut} icon="leave" bare onClick={signOut} />
        </div>
      </div>
    </header>
  );
}
