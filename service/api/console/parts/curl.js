import { storedKey } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { card } from "../lib/widgets.js";

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** The call that scores the row last given to `setRow`. It names the key, and never shows it. */
export function curlCard(modelName) {
  const [code, copy] = [h("pre", { tabIndex: 0, ariaLabel: "The curl call" }), h("button", { onclick: copyCall })];

  function setRow(row) {
    copy.textContent = "Copy";
    code.textContent = [
      `curl ${quoted(new URL(`v1/models/${modelName}/predict`, location.href).href)}`,
      ...(storedKey() ? ['-H "Authorization: Bearer $RAREFY_KEY"'] : []),
      "-H 'Content-Type: application/json'",
      `-d ${quoted(JSON.stringify({ rows: [row] }))}`,
    ].join(" \\\n  ");
  }
  async function copyCall() {
    getSelection().selectAllChildren(code);
    // Over plain HTTP from another machine, a browser gives a page no clipboard.
    const written = navigator.clipboard?.writeText(code.textContent) ?? Promise.reject();
    copy.textContent = await written.then(
      () => "Copied",
      () => "Selected: press Ctrl+C or ⌘C",
    );
  }
  return { element: card("Call it from a program", "This sends the row above.", code, h("div", copy)), setRow };
}
