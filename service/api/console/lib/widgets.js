// The small pieces that pages are made of.

import { remove } from "./api.js";
import { fill, go, h, uniqueId } from "./dom.js";
import { count, headAndTail, words } from "./format.js";

const SHORT_TEXT = 20;
const ROWS_AT_FIRST = 12;
const ROWS_AT_A_TIME = 300;

export const loading = () => h("p.loading", { role: "status" }, "Loading…");
export const empty = (...content) => h("div.card.empty", content);
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const statusBadge = (job) => badge(words(job.status), job.status);
export const fold = (title, ...content) => h("details", h("summary", title), h("div.stack", content));
export const link = (path, ...content) => h("a", { href: `#/${path}` }, content);

/** A user's text where room is short. The whole of it is in the tooltip. */
export function clipped(text) {
  const parts = text.length > SHORT_TEXT ? headAndTail(text) : [text];
  return h(
    "span.clipped",
    { title: text },
    parts.map((part) => h("span", part)),
  );
}

/** The server's sentences mark names with backticks. */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

export function pageHead(title, facts = [], ...actions) {
  const list = facts.filter(Boolean).map((fact) => h("li", fact));
  return h("header.page-head", h("div", h("h1", { title }, title), h("ul.facts", list)), h("div.row", actions));
}

export function card(title, note, ...content) {
  return h("section.card.stack", h("header", h("h2", title), note && h("p.note", note)), content);
}

export function warnings(texts) {
  const items = texts.map((text) => h("li", prose(text)));
  return items.length > 0 && h("aside.notice.warning", h("strong", "Worth knowing"), h("ul", items));
}

export function field(label, control, hint) {
  const note = hint && h("p.note", { id: uniqueId() }, typeof hint === "string" ? prose(hint) : hint);
  control.id = uniqueId();
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", h("label", { htmlFor: control.id }, clipped(label)), control, note);
}

export function checkbox(label, properties) {
  return h("label.check", h("input", { type: "checkbox", ...properties }), clipped(label));
}

export const option = (value, label = value) => h("option", { value }, label);

export function bar(share, tone = "plain") {
  return h(`span.bar.${tone}`, h("span", { style: { width: `${Math.max(0, Math.min(1, share)) * 100}%` } }));
}

/** Each of `rows` is { name, share, text, tone }. */
export function bars(rows) {
  const list = h("div.bars");
  const show = (row) => h("div", clipped(row.name), bar(row.share, row.tone), h("span.figure", row.text));
  return h("div.stack", list, gradually(list, rows, show));
}

/** Each of `columns` is [title, cell, className], where `cell` turns an item into content. */
export function table(columns, items, atFirst = ROWS_AT_FIRST) {
  const body = h("tbody");
  const head = columns.map(([title, , className = ""]) => h("th", { scope: "col", className }, title));
  const row = (item) =>
    h(
      "tr",
      columns.map(([, cell, className = ""]) => h("td", { className }, cell(item))),
    );
  const scroller = h("div.scroll", h("table", h("thead", h("tr", head)), body));
  return h("div.stack", scroller, gradually(body, items, row, atFirst));
}

/** Put the first items in `parent`, and give a button that adds the rest. */
export function gradually(parent, items, show, atFirst = ROWS_AT_FIRST) {
  const more = h("button.quiet", { type: "button", onclick: () => add(ROWS_AT_A_TIME) });
  let shown = 0;
  function add(amount) {
    parent.append(...items.slice(shown, (shown += amount)).map(show));
    more.hidden = shown >= items.length;
    more.textContent = `Show ${count(Math.min(items.length - shown, ROWS_AT_A_TIME))} more`;
  }
  add(items.length <= atFirst + 3 ? items.length : atFirst);
  return more;
}

export function definitions(pairs) {
  const given = pairs.filter(([, value]) => value != null && value !== false);
  return h(
    "dl",
    given.map(([term, value]) => [h("dt", term), h("dd", value)]),
  );
}

/** A place for the error of an action. `run` does the work once at a time, with `control` marked as busy. */
export function outcome() {
  const element = h("p.notice.error", { role: "alert" });
  async function run(control, work) {
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    fill(element);
    try {
      await work();
    } catch (error) {
      if (error.name === "AbortError") return;
      fill(element, prose(error.message), error.needsKey && [" ", link("key", "Enter a key")]);
      element.scrollIntoView({ block: "nearest" });
    } finally {
      control.ariaBusy = null;
    }
  }
  return { element, run };
}

/** A form that does `work` when it is submitted, and shows the error if that fails. */
export function form(work, ...content) {
  const { element: error, run } = outcome();
  const element = h("form.stack", content, error);
  element.onsubmit = (event) => {
    event.preventDefault();
    run(event.submitter ?? element, work);
  };
  // The browser cannot point at a mistake inside a closed fold.
  element.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  return element;
}

export function action(label, problem, work, selector = "button") {
  return h(selector, { type: "button", onclick: (event) => problem.run(event.currentTarget, work) }, label);
}

export function deleteButton(collection, id, question, problem) {
  const work = async () => {
    if (!confirm(question)) return;
    await remove(`v1/${collection}/${id}`);
    go(collection);
  };
  return action("Delete", problem, work, "button.danger");
}

/** A bar with a line of words under it, hidden until it is first set. */
export function progress() {
  const [meter, text] = [h("progress", { ariaLabel: "Progress" }), h("p.note", { role: "status" })];
  const element = h("div.progress", { hidden: true }, meter, text);
  function set(message, share) {
    element.hidden = false;
    if (text.textContent !== message) text.textContent = message;
    if (share > 0 && share < 1) meter.value = share;
    else meter.removeAttribute("value");
  }
  const setJob = (job) => set(job.status === "queued" ? "Waiting for a worker" : words(job.stage), job.progress);
  return { element, set, setJob };
}
