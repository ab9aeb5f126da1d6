// The console's entry point.
import { render } from "preact";
import "./styles/index.css";

render(<h1>Stoker</h1>, document.body);
