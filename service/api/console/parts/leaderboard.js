import { getIfKept } from "../lib/api.js";
import { swatch } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import { mainMetric, number, percent, score, seconds, small, testedBecause } from "../lib/format.js";
import { badge, bar, card, link, table } from "../lib/widgets.js";
import { overlaidCharts } from "./curves.js";

const metric = (title, name, format) => [title, (entry) => format(entry.metrics[name]), "figure"];
const CLASS_COLUMNS = [
  metric("ROC AUC", "roc_auc", score),
  metric("Brier", "brier", small),
  metric("Caught", "recall", percent),
];
const AMOUNT_COLUMNS = [metric("Typical error", "mae", number), metric("RMSE", "rmse", number)];

export async function leaderboard({ entries: ranked, validation }) {
  const reports = await Promise.all(ranked.map((entry) => getIfKept(`v1/models/${entry.model_id}/report`)));
  const entries = ranked.map((entry, index) => ({
    ...entry,
    index,
    name: nameOf(entry, ranked),
    report: reports[index],
  }));
  const { metrics } = entries[0];
  const { name, label } = mainMetric(metrics);
  const columns = [
    ["Method", methodCell],
    [label, (entry) => h("span.with-bar", h("strong", score(entry.metrics[name])), bar(entry.metrics[name]))],
    ["95% interval", (entry) => entry.metrics.intervals[name]?.map(score).join(" to "), "soft"],
    ...(name === "r2" ? AMOUNT_COLUMNS : CLASS_COLUMNS),
    ["Time", (entry) => seconds(entry.seconds), "figure"],
  ];
  const note = `Best first, on the same held-out rows. Guessing scores ${score(metrics.baselines[name])}. Methods whose intervals largely overlap are about as good.`;
  const legend = h(
    "ul.legend",
    entries.map((entry) => entry.report && h("li", swatch(entry.index), entry.name)),
  );
  return [
    card("Leaderboard", note, table(columns, entries, Infinity), validation && h("p.note", testedBecause(validation))),
    reports.some(Boolean) && overlaidCharts(entries, metrics, legend).element,
  ];
}

/** A method that appears twice is told apart by the parameters that differ. */
function nameOf({ ensemble }, entries) {
  const twins = entries.map((entry) => entry.ensemble).filter((other) => other.algorithm === ensemble.algorithm);
  const spell = (value) => (value?.constructor === Object ? (value.type ?? value.algorithm) : JSON.stringify(value));
  const differing = Object.keys(ensemble).filter((key) =>
    twins.some((twin) => spell(twin[key]) !== spell(ensemble[key])),
  );
  return [ensemble.algorithm, ...differing.map((key) => `${key}=${spell(ensemble[key])}`)].join(" ");
}

function methodCell({ index, name, report, model_id: id, is_baseline: isBaseline }) {
  return [
    swatch(index),
    report ? link(`models/${id}`, name) : [name, " ", badge("deleted")],
    isBaseline && [" ", badge("baseline")],
  ];
}
