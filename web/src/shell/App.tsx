// Shows the sign-in page or the console, as the session stands.
import { session } from "../api/session";
import { language } from "../lib/preferences";
import { useStore } from "../lib/store";
import { Toasts } from "../ui/toasts";
import { Frame } from "./Frame";
import { SignIn } from "./SignIn";

export function App() {
  const current = useStore(session);
  useStore(language);
  if (current.state === "opening") return null;
  return (
    <>
      {current.state === "in" ? <Frame key={current.caller.user.name} /> : <SignIn session={current} />}
      <Toasts />
    </>
  );
}
