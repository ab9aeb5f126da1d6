// Buttons, and links that look like them.
import { useState } from "preact/hooks";
import { Icon, type IconName } from "./Icon";
import { toastError } from "./toasts";

interface Look {
  label: string;
  icon?: IconName;
  kind?: "primary" | "danger" | "quiet";
  /** Shows the icon alone; the label becomes its name and its tooltip. */
  bare?: boolean;
}

function dress({ label, icon, kind, bare }: Look) {
  return {
    class: `button ${kind ?? (bare ? "quiet" : "")} ${bare ? "bare" : ""}`,
    title: bare ? label : undefined,
    "aria-label": bare ? label : undefined,
    children: [icon && <Icon name={icon} />, !bare && label],
  };
}

interface Props extends Look {
  /** While a promise that it returns is open the button is busy, and a failure is reported. */
  onClick?: () => unknown;
  submits?: boolean;
  busy?: boolean;
  disabled?: boolean;
  pressed?: boolean;
}

export function Button({ onClick, submits, busy, disabled, pressed, ...look }: Props) {
  const [isWorking, setWorking] = useState(false);
  const isBusy = isWorking || busy;
  // A busy button is not disabled, which would take the keyboard's focus from it.
  const click = (event: Event) => {
    if (isBusy) event.preventDefault();
    const work = isBusy ? undefined : onClick?.();
    if (!(work instanceof Promise)) return;
    setWorking(true);
    void work.catch(toastError).finally(() => setWorking(false));
  };
  return (
    <button
      type={submits ? "submit" : "button"}
      disabled={disabled}
      aria-busy={isBusy}
      aria-pressed={pressed}
      onClick={click}
      {...dress(look)}
    />
  );
}

export function LinkButton({ href, ...look }: Look & { href: string }) {
  return <a href={href} {...dress(look)} />;
}
