import { post } from "../lib/api.js";
import { fill, go, h } from "../lib/dom.js";
import { count, number, percent } from "../lib/format.js";
import { action, card, field, outcome } from "../lib/widgets.js";
import { outcomeMatrix } from "./confusion.js";

/** A slider over the report's table of thresholds. `onMove` hears of the row that it rests on. */
export function thresholdCard(model, rows, onMove) {
  const distances = rows.map((row) => Math.abs(row.threshold - model.threshold));
  const own = distances.indexOf(Math.min(...distances));
  const slider = h("input", { type: "range", max: rows.length - 1, value: own, ariaLabel: "Threshold", oninput: draw });
  const [reading, figures, matrix, problem] = [h("p.reading"), h("dl.figures"), h("div"), outcome()];
  const costs = costEditor(model.threshold_rule, draw);
  const save = action("Save as a new model", problem, saveChoice, "button.primary");
  const reset = h("button", { onclick: () => moveTo(own) }, "Reset");
  const cheapest = h("button", { onclick: moveToCheapest }, "Find the lowest cost");
  const negative = model.classes.find((label) => label !== model.positive_label);

  function draw() {
    const [row, isOwn] = [rows[slider.value], slider.valueAsNumber === own];
    const threshold = percent(isOwn ? model.threshold : Math.min(row.threshold, 1));
    slider.ariaValueText = `${threshold}, flagging ${percent(row.alert_rate)} of rows`;
    fill(reading, "Flag a row at a probability of ", h("strong", threshold), " or more");
    const shown = [
      ["Alerts", count(row.true_positives + row.false_positives)],
      ["Of all rows", percent(row.alert_rate)],
      ["Cases caught", percent(row.recall)],
      ["Alerts right", row.precision === null ? "–" : percent(row.precision)],
      ["Total cost", number(costs.of(row))],
    ];
    fill(
      figures,
      shown.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
    );
    fill(matrix, outcomeMatrix(row, model.positive_label, negative));
    save.disabled = reset.disabled = isOwn;
    onMove(row);
  }
  function moveTo(index) {
    slider.value = index;
    slider.focus();
    draw();
  }
  function moveToCheapest() {
    const totals = rows.map(costs.of);
    moveTo(totals.indexOf(Math.min(...totals)));
  }
  async function saveChoice() {
    const value = Math.min(rows[slider.value].threshold, 1);
    go(`models/${(await post(`v1/models/${model.id}/threshold`, { rule: "fixed", value })).id}`);
  }

  draw();
  const ends = h("div.ends.note", h("span", "Fewer alerts"), h("span", "More alerts"));
  const note =
    "The figures at the top can differ a little: they judge each row by a threshold that was chosen without it.";
  return card(
    "Choose the threshold",
    null,
    h("div.halves", h("div.stack", h("div", reading, slider, ends), figures), matrix),
    h("div.toolbar", h("div.row.costs", costs.element, cheapest), h("div.row", reset, save)),
    problem.element,
    h("p.note", note),
  );
}

/** What mistakes cost: two numbers to edit, unless the model's rule takes them from columns. */
function costEditor(rule, oninput) {
  const { false_positive: alarmCost = 1, false_negative: missCost = 1 } = rule;
  if (typeof alarmCost === "string" || typeof missCost === "string") {
    const rows = (row) => row.true_positives + row.false_positives + row.false_negatives + row.true_negatives;
    const element = h("p.note", `A false alarm costs ${alarmCost}, and a miss costs ${missCost}.`);
    return { element, of: (row) => row.cost * rows(row) };
  }
  const [alarm, miss] = [alarmCost, missCost].map((value) =>
    h("input", { type: "number", min: 0, step: "any", value, oninput }),
  );
  return {
    element: [field("A false alarm costs", alarm), field("A miss costs", miss)],
    of: (row) => row.false_positives * alarm.value + row.false_negatives * miss.value,
  };
}
