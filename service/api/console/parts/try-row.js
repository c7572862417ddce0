import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { number, percent, quote, shorten } from "../lib/format.js";
import * as ui from "../lib/widgets.js";

const FIELDS_AT_FIRST = 21;
const REASONS = 6;

/** A form for one row, which starts as a row of the dataset if that still exists. `onRow` hears of each row scored. */
export function tryRowCard(model, dataset, importance, onRow) {
  const rank = new Map(importance.map(({ name }, index) => [name, index]));
  const profiles = new Map(dataset?.columns.map((column) => [column.name, column]));
  const cells = model.features
    .toSorted((a, b) => (rank.get(a.name) ?? rank.size) - (rank.get(b.name) ?? rank.size))
    .map((feature) => cellEditor(feature, profiles.get(feature.name)));
  const [examples, answer] = [
    dataset?.preview ?? [],
    h("div.answer.stack", { ariaLive: "polite" }, h("p.note", "No prediction yet.")),
  ];
  let shown = 0;

  async function predict() {
    const row = Object.fromEntries(cells.map((cell) => [cell.name, cell.value()]));
    onRow(row);
    answer.classList.add("stale");
    const reply = await post(`v1/models/${model.id}/predict?reasons=${REASONS}`, { rows: [row] });
    fill(answer, verdict(model, reply), reasons(reply.reasons[0], row, reply.classes), ui.warnings(reply.warnings));
    answer.classList.remove("stale");
  }
  function loadExample() {
    const example = examples[shown++ % examples.length];
    for (const cell of cells) cell.set(example?.[cell.name]);
  }

  const fields = h("div.fields");
  const form = ui.form(
    predict,
    fields,
    ui.gradually(fields, cells, (cell) => cell.element, FIELDS_AT_FIRST),
    h(
      "div.row",
      h("button.primary", "Predict"),
      examples.length > 1 && h("button", { onclick: loadExample }, "Next row of the dataset"),
    ),
  );
  form.oninput = () => answer.classList.add("stale");
  loadExample();
  form.onsubmit(new SubmitEvent("submit"));
  const note = "The columns that matter most come first. An empty field is a missing value.";
  return ui.card("Try a row", note, h("div.halves.row-form", form, answer));
}

function cellEditor({ name, type }, profile) {
  const choices = (type === "category" && profile?.spellings) || [];
  const options = choices.map((choice) => ui.option(choice, shorten(choice, 80)));
  const placeholder = type === "datetime" ? "2030-12-31 23:59" : "missing";
  const control = choices.length > 0 ? h("select", ui.option("", "(missing)"), options) : h("input", { placeholder });
  if (type === "number") Object.assign(control, { type: "number", step: "any" });
  const value = () => (control.value === "" ? null : type === "number" ? control.valueAsNumber : control.value);
  return { name, element: ui.field(name, control), value, set: (cell) => (control.value = cell ?? "") };
}

function verdict(model, { predictions, classes, probabilities, labels, calibrated }) {
  if (predictions)
    return h("div", h("p.note", `Predicted ${quote(model.target)}`), h("p.verdict", number(predictions[0])));
  const [label, shares] = [labels[0], classes.map((name, index) => ({ name, share: probabilities[0][index] }))];
  const subject = model.positive_label ?? label;
  const caption = `${calibrated ? "Probability" : "Uncalibrated score"} of ${quote(subject)}`;
  const figure = h("div", h("p.note", caption), h("p.verdict", percent(shares[classes.indexOf(subject)].share)));
  if (model.positive_label === null) {
    const rows = shares.toSorted((a, b) => b.share - a.share).map((row) => ({ ...row, text: percent(row.share) }));
    const note = label !== rows[0].name && "The label favours rare classes, so it is not always the likeliest one.";
    return [figure, note && h("p.note", note), ui.bars(rows)];
  }
  const isFlagged = label === subject;
  const decision = `${isFlagged ? "Flagged: at or over" : "Not flagged: under"} the threshold of ${percent(model.threshold)}`;
  return h("div.toolbar", figure, ui.badge(decision, isFlagged ? "warning" : "succeeded"));
}

function reasons({ baseline, columns, explains }, row, hasClasses) {
  const most = Math.max(...columns.map(({ contribution }) => Math.abs(contribution)));
  const format = hasClasses ? percent : number;
  const rows = columns.map(({ name, contribution }) => ({
    name: `${shorten(name, 24)} = ${row[name] ?? "missing"}`,
    share: Math.abs(contribution) / most,
    text: `${contribution > 0 ? "+" : "−"}${format(Math.abs(contribution))}`,
    tone: contribution > 0 ? "rare" : "plain",
  }));
  const start = `A typical row gets ${format(baseline)}${explains ? ` for ${quote(explains)}` : ""}.`;
  return [h("div", h("h3", "Why"), h("p.note", start, rows.length > 0 && " These move it most:")), ui.bars(rows)];
}
