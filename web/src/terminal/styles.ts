// xterm.js writes <style> elements and style attributes, which the content security policy forbids.
// It is given a document that makes the same styles through the CSS object model, which the policy allows.

/** Stands in for a <style>: its text becomes a sheet of the document. */
function styleElement(sheets: CSSStyleSheet[]): HTMLElement {
  const sheet = new CSSStyleSheet();
  sheets.push(sheet);
  document.adoptedStyleSheets.push(sheet);
  return Object.defineProperty(document.createElement("template"), "textContent", {
    set: (rules: string) => sheet.replaceSync(rules),
  });
}

function setAttribute(this: HTMLElement, name: string, value: string): void {
  if (name === "style") this.style.cssText = value;
  else HTMLElement.prototype.setAttribute.call(this, name, value);
}

export function documentForTerminal(): { document: Document; release: () => void } {
  const sheets: CSSStyleSheet[] = [];
  const createElement = (tag: string) =>
    tag === "style" ? styleElement(sheets) : Object.assign(document.createElement(tag), { setAttribute });
  return {
    document: new Proxy(document, {
      get(target, key) {
        if (key === "createElement") return createElement;
        const member: unknown = Reflect.get(target, key);
        return typeof member === "function" ? (member.bind(target) as unknown) : member;
      },
    }),
    release: () => {
      document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => !sheets.includes(sheet));
    },
  };
}
