import { h } from "../lib/dom.js";
import { count, mainMetric, number, percent, score, seconds, testedBecause } from "../lib/format.js";
import { badge, card, clipped, definitions, link, prose, table } from "../lib/widgets.js";

const NAME = ["Name", (column) => h("strong", clipped(column.name))];

export function modelDetails(model) {
  const notes = [NAME, ["Why", (column) => prose(column.reason), "wraps"]];
  const features = [NAME, ["Type", (column) => badge(column.type)]];
  return h(
    "div.halves",
    h(
      "div.stack",
      card("How it was made", null, origin(model)),
      model.trials && card("What auto tried", null, trials(model)),
      card("Parameters", null, specification(model.ensemble)),
    ),
    h(
      "div.stack",
      model.leaks.length > 0 && card("Possible leaks", "These nearly give the answer away.", table(notes, model.leaks)),
      model.left_out.length > 0 && card("Columns left out", null, table(notes, model.left_out)),
      card("Columns that it needs", null, table(features, model.features)),
      model.metrics && card("Every metric", null, allMetrics(model.metrics)),
    ),
  );
}

function origin(model) {
  const linkTo = (collection, id) => id && link(`${collection}/${id}`, h("code", id));
  return definitions([
    ["Dataset", linkTo("datasets", model.dataset_id)],
    ["Job", linkTo("jobs", model.job_id)],
    ["Copied from", linkTo("models", model.parent_id)],
    ["Members", `${count(model.members)} of ${count(model.members_asked)}. ${model.stop_reason}`],
    ["Validation", model.metrics ? testedBecause(model.validation) : "none"],
    ["Threshold", model.threshold !== null && number(model.threshold)],
    ["Threshold rule", model.threshold_rule && inline(model.threshold_rule)],
    ["True rate", model.base_rate && percent(model.base_rate)],
    ["Seed", model.seed],
  ]);
}

/** { rule: "f_beta", beta: 1 } reads "f_beta, beta 1". */
function inline(tagged) {
  const [[, tag], ...rest] = Object.entries(tagged);
  return [tag, ...rest.map((pair) => pair.join(" "))].join(", ");
}

function specification(value) {
  if (value === null || typeof value !== "object") return String(value ?? "–");
  return definitions(Object.entries(value).map(([name, item]) => [name, specification(item)]));
}

function trials(model) {
  return table(
    [
      ["Method", (trial) => trial.ensemble.algorithm],
      [mainMetric(model.metrics).label, (trial) => trial.skipped ?? score(trial.score), "figure"],
      ["Weight", (trial) => percent(trial.weight), "figure"],
      ["Time", (trial) => seconds(trial.seconds), "figure"],
    ],
    model.trials,
  );
}

function allMetrics(metrics) {
  const figures = Object.entries(metrics).filter(([, value]) => typeof value === "number");
  return definitions(figures.map(([name, value]) => [name, number(value)]));
}
