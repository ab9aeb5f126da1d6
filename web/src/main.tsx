// The console's entry point.
import { render } from "preact";
import { startSession } from "./api/session";
import { App } from "./shell/App";
import "./styles/index.css";

startSession();
render(<App />, document.getElementById("app") ?? document.body);
