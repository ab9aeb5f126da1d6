// xterm.js writes <style> elements and style attributes, which the content security policy forbids.
// These make the same styles through the CSS object model, which the policy allows.

/** Stands in for a <style>: its text becomes a sheet of the document. */
function styleElement(sheets: CSSStyleSheet[]): HTMLElement {
  const sheet = new CSSStyleSheet();
  sheets.push(sheet);
  document.adoptedStyleSheets.push(sheet);
  return Object.defineProperty(document.createElement("template"), "textContent", {
    set: (rules: string) => sheet.replaceSync(rules),
  });
}

// The cells of its rows.
HTMLSpanElement.prototype.setAttribute = function (this: HTMLElement, name: string, value: string) {
  if (name === "style") this.style.cssText = value;
  else HTMLElement.prototype.setAttribute.call(this, name, value);
};

/** Runs `open`, in which xterm.js makes all its style elements. Returns the function that removes their rules. */
export function withoutStyleElements(open: () => void): () => void {
  const sheets: CSSStyleSheet[] = [];
  const create = document.createElement.bind(document);
  const createElement = (tag: string) => (tag === "style" ? styleElement(sheets) : create(tag));
  Object.assign(document, { createElement });
  try {
    open();
  } finally {
    Reflect.deleteProperty(document, "createElement");
  }
  return () => {
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => !sheets.includes(sheet));
  };
}
