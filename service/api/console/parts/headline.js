// A model's main figures in plain words, each beside what no skill would give.

import { h } from "../lib/dom.js";
import { number, percent, score, small } from "../lib/format.js";

export function headline(metrics) {
  return h("div.tiles", metrics.rmse == null ? classTiles(metrics) : amountTiles(metrics));
}

function classTiles(metrics) {
  const { average_precision: precision, roc_auc: auc, brier, baselines, per_class: perClass } = metrics;
  const mean = perClass ? ", averaged over the classes" : "";
  const skill = 1 - brier / baselines.brier;
  const lift = (precision / baselines.average_precision).toFixed(1);
  return [
    precision != null && [
      tile(
        metrics,
        "average_precision",
        "Average precision",
        score,
        `How often alerts are right, over all thresholds${mean}: ${lift} times guessing.`,
      ),
      tile(
        metrics,
        "roc_auc",
        "ROC AUC",
        score,
        `A real case scores above another row ${percent(auc)} of the time${mean}.`,
      ),
    ],
    tile(
      metrics,
      "brier",
      "Probability error",
      small,
      `The Brier score: ${change(skill)} than always giving the usual rate.`,
    ),
    perClass
      ? plainTile(
          "Balanced accuracy",
          percent(metrics.balanced_accuracy),
          `Guessing: ${percent(1 / Object.keys(perClass).length)}`,
          "The share of each class that gets its own label, on average.",
        )
      : plainTile(
          "Cases caught",
          percent(metrics.recall),
          `Guessing: ${percent(metrics.alert_rate)}`,
          `It flags ${percent(metrics.alert_rate)} of rows, and ${percent(metrics.precision)} of those alerts are right.`,
        ),
  ];
}

function amountTiles(metrics) {
  const { mae, rmse, r2, baselines } = metrics;
  const explained =
    r2 > 0 ? `It explains ${percent(r2)} of how the target varies.` : "It does no better than the mean.";
  return [
    tile(metrics, "r2", "R²", score, explained),
    tile(
      metrics,
      "mae",
      "Typical error",
      number,
      `The mean absolute error: ${change(1 - mae / baselines.mae)} than always giving the mean.`,
    ),
    tile(
      metrics,
      "rmse",
      "Root mean squared error",
      number,
      `Large misses count for more: ${change(1 - rmse / baselines.rmse)} than always giving the mean.`,
    ),
  ];
}

const change = (saved) => `${percent(Math.abs(saved))} ${saved >= 0 ? "lower" : "higher"}`;

function tile(metrics, name, title, format, meaning) {
  const range = metrics.intervals[name]?.map(format).join(" to ");
  return plainTile(title, format(metrics[name]), `Guessing: ${format(metrics.baselines[name])}`, meaning, range);
}

function plainTile(title, value, baseline, meaning, range) {
  return h(
    "section.card.tile",
    h("h2", title),
    h("p", h("strong", value), h("span.badge", baseline)),
    h("p", meaning),
    range && h("p.note", `95% interval: ${range}`),
  );
}
