// Modal dialogs. The browser's <dialog> keeps the focus within, and gives it back afterwards.
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { Store, useStore } from "../lib/store";
import { common } from "../text/common";
import { Button } from "./Button";
import { Notice } from "./states";

const shown = new Store<{ id: number; dialog: VNode } | null>(null);
let lastId = 0;

export function openDialog(dialog: VNode): void {
  shown.set({ id: ++lastId, dialog });
}

export function closeDialog(): void {
  shown.set(null);
}

export function Dialogs() {
  const current = useStore(shown);
  return current && <div key={current.id}>{current.dialog}</div>;
}

export function Dialog({ title, children }: { title: string; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    dialog?.addEventListener("close", closeDialog);
    return () => {
      dialog?.removeEventListener("close", closeDialog);
      dialog?.close();
    };
  }, []);
  return (
    <dialog ref={element} aria-labelledby={titleId}>
      <h2 id={titleId}>{title}</h2>
      {children}
    </dialog>
  );
}

/** Shows something, with nothing to decide. */
export function tell(title: string, content: ComponentChildren): void {
  openDialog(
    <Dialog title={title}>
      <div class="stack">
        {content}
        <div class="row end">
          <Button label={common.close} onClick={closeDialog} />
        </div>
      </div>
    </Dialog>,
  );
}

/** The text of a form's control, by its name; that of a ticked box is "on". */
export type Answers = (name: string) => string;

/** Runs `act` when a form is submitted, and holds its failure. */
export function useSubmit(act: (answers: Answers) => Promise<unknown>) {
  const [state, setState] = useState<{ isBusy?: boolean; trouble?: string }>({});
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    if (state.isBusy) return;
    const form = new FormData(event.target as HTMLFormElement);
    setState({ isBusy: true });
    act((name) => (form.get(name) as string | null) ?? "").then(
      () => setState({}),
      (error: unknown) => setState({ trouble: messageOf(error) }),
    );
  };
  return { ...state, onSubmit };
}

interface Question {
  title: string;
  body?: ComponentChildren;
  action: string;
  isDangerous?: boolean;
  act: (answers: Answers) => unknown;
}

function Form({ title, body, action, isDangerous, act }: Question) {
  const { isBusy, trouble, onSubmit } = useSubmit(async (answers) => {
    const asked = shown.value;
    await act(answers);
    if (shown.value === asked) closeDialog();
  });
  return (
    <Dialog title={title}>
      <form class="stack" onSubmit={onSubmit}>
        {body}
        {trouble && <Notice tone="bad">{trouble}</Notice>}
        <div class="row end">
          <Button label={common.cancel} onClick={closeDialog} />
          <Button label={action} kind={isDangerous ? "danger" : "primary"} submits busy={isBusy} />
        </div>
      </form>
    </Dialog>
  );
}

/** Asks, then acts. The dialog stays, with the reason, if that fails. */
export function ask(question: Question): void {
  openDialog(<Form {...question} />);
}

export function askToDelete(name: string, consequence: string, act: () => Promise<unknown>): void {
  ask({
    title: common.askDelete(name),
    body: <p>{consequence}</p>,
    action: common.delete,
    isDangerous: true,
    act,
  });
}
