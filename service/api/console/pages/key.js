import { forgetKey, get, storeKey, storedKey } from "../lib/api.js";
import { go, h, refresh } from "../lib/dom.js";
import { field, form, prose } from "../lib/widgets.js";

/** With a `refusal` it stands in for the page that was refused, which returns once a key works. */
export async function keyPage({ refusal }) {
  const input = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" });
  Object.assign(input, { pattern: "\\s*[!-~]+\\s*", title: "Paste the key alone" });

  async function use() {
    storeKey(input.value.trim());
    await get("v1/jobs", { limit: 1 }).catch((error) => {
      forgetKey();
      throw new Error(error.message);
    });
    if (refusal) refresh();
    else go("");
  }
  function forget() {
    forgetKey();
    refresh();
  }
  return h(
    "section.card.narrow.stack",
    h("h1", refusal ? "This server needs a key" : "Your key"),
    refusal && storedKey() && h("p.notice.warning", prose(refusal.message)),
    !refusal && h("p.soft", "A server on your own machine normally needs none."),
    form(
      use,
      field("API key", input, "`rarefy keys create NAME` makes one. It is kept until you close this tab."),
      h(
        "div.row",
        h("button.primary", "Use this key"),
        storedKey() && h("button", { type: "button", onclick: forget }, "Forget the current key"),
      ),
    ),
  );
}
