// What surrounds every page: the navigation, and the banners about the connection and the account.
import { useEffect, useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { followChanges, isOnline } from "../api/changes";
import { actFor, signedIn } from "../api/session";
import { usePath } from "../lib/router";
import { useStore } from "../lib/store";
import { shell } from "../text/shell";
import { Button } from "../ui/Button";
import { closeDialog, Dialogs } from "../ui/dialogs";
import { Notice, NotLoaded } from "../ui/states";
import { pageAt } from "./routes";
import { Sidebar } from "./Sidebar";

function focusSearch(event: KeyboardEvent): void {
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  const search = document.querySelector<HTMLInputElement>("main input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping || !search) return;
  event.preventDefault();
  search.select();
}

function Content({ path }: { path: string }) {
  const [error] = useErrorBoundary((thrown) => console.error(thrown)) as [unknown, unknown];
  return error ? (
    <div class="page">
      <NotLoaded message={shell.crashed} />
    </div>
  ) : (
    pageAt(path)
  );
}

export function Frame() {
  const path = usePath();
  const online = useStore(isOnline);
  const main = useRef<HTMLElement>(null);
  const { caller } = signedIn();
  // A job's tabs are one page.
  const page = path.split("/", 3).join("/");
  const firstPage = useRef<string | null>(page);

  useLayoutEffect(followChanges, []);
  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);
  useLayoutEffect(() => {
    if (firstPage.current !== page) main.current?.focus();
    firstPage.current = null;
    main.current?.scrollTo(0, 0);
    return closeDialog;
  }, [page]);

  return (
    <div class="frame">
      <Sidebar onSkip={() => main.current?.focus()} />
      <main ref={main} tabIndex={-1}>
        <div class="banners">
          {online === false && <Notice tone="warn">{shell.offline}</Notice>}
          {caller.actor !== null && (
            <Notice action={<Button label={shell.stopActing} onClick={() => actFor(null)} />}>
              {shell.actingFor(caller.user.name)}
            </Notice>
          )}
        </div>
        {online !== null && <Content key={page} path={path} />}
      </main>
      <Dialogs />
    </div>
  );
}
