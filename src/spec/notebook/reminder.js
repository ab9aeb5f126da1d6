// A JupyterLab extension, in the form that its loader expects of a prebuilt one. It shows the runner's reminder
// of the time limit, and tells start_jupyter.py when a person has typed or clicked.
(() => {
  const INTERVAL = 5000;

  function activate(app) {
    let wasUsed = true;
    let shown = null;
    let notification = null;

    async function show(text, seconds) {
      const time = new Date(seconds * 1000).toLocaleTimeString([], { timeStyle: "short" });
      const message = `Stoker, ${time}: ${text}`;
      if (notification) {
        await app.commands.execute("apputils:dismiss-notification", { id: notification });
      }
      notification = null;
      if (text && app.commands.hasCommand("apputils:notify")) {
        const options = { autoClose: false };
        notification = await app.commands.execute("apputils:notify", { message, type: "warning", options });
      } else if (text) {
        window.alert(message);
      }
    }

    async function ask() {
      const query = wasUsed ? "?used=1" : "";
      wasUsed = false;
      const { text, time } = await (await fetch(`/stoker/reminder${query}`, { cache: "no-store" })).json();
      if (text !== shown) {
        shown = text;
        await show(text, time);
      }
    }

    // JupyterLab says by itself when its server cannot be reached.
    function keepAsking() {
      ask()
        .catch(() => {})
        .finally(() => setTimeout(keepAsking, INTERVAL));
    }

    for (const type of ["keydown", "pointerdown", "wheel"]) {
      window.addEventListener(type, () => (wasUsed = true), { capture: true, passive: true });
    }
    app.restored.then(keepAsking);
  }

  const plugin = { id: "stoker-reminder:plugin", autoStart: true, activate };
  window._JUPYTERLAB = window._JUPYTERLAB || {};
  window._JUPYTERLAB["stoker-reminder"] = {
    init: async () => {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
