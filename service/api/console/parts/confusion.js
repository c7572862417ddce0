import { h } from "../lib/dom.js";
import { count, percent, score } from "../lib/format.js";
import { card, clipped, table } from "../lib/widgets.js";

const MOST_CLASSES_IN_MATRIX = 20;

/** The four outcomes of one threshold. */
export function outcomeMatrix(row, positive, negative) {
  const cell = (amount, name, tone) => h(`td.${tone}`, h("strong", count(amount)), name);
  const side = (label) => h("th", { scope: "row" }, "Really ", clipped(label));
  return h(
    "table.outcomes",
    h("tr", h("td"), h("th", { scope: "col" }, "Flagged"), h("th", { scope: "col" }, "Not flagged")),
    h("tr", side(positive), cell(row.true_positives, "caught", "right"), cell(row.false_negatives, "missed", "wrong")),
    h(
      "tr",
      side(negative),
      cell(row.false_positives, "false alarms", "wrong"),
      cell(row.true_negatives, "left alone", "right"),
    ),
  );
}

/** With more than two classes: each one's figures, and what it is mistaken for. */
export function classCards({ classes, metrics }) {
  const figure = (title, name, format) => [title, (label) => format(metrics.per_class[label][name]), "figure"];
  const columns = [
    ["Class", (label) => h("strong", clipped(label))],
    figure("Share of rows", "share", percent),
    figure("Average precision", "average_precision", score),
    figure("Caught", "recall", percent),
    figure("Labels that are right", "precision", percent),
  ];
  return [
    card("Each class", "A guess would have an average precision equal to the class's share.", table(columns, classes)),
    classes.length <= MOST_CLASSES_IN_MATRIX &&
      card(
        "What is mistaken for what",
        "A row for each real class, and a column for each label given.",
        matrix(classes, metrics),
      ),
  ];
}

function matrix(classes, { confusion_matrix: counts }) {
  const rows = counts.map((row, actual) => {
    const total = row.reduce((sum, amount) => sum + amount) || 1;
    const cells = row.map((amount, given) => {
      const tint = `var(--${given === actual ? "accent" : "rare"}) ${(45 * amount) / total}%`;
      return h("td", { style: { background: `color-mix(in srgb, ${tint}, transparent)` } }, count(amount));
    });
    return h("tr", h("th", { scope: "row" }, clipped(classes[actual])), cells);
  });
  const head = h(
    "tr",
    h("td"),
    classes.map((label) => h("th", { scope: "col" }, clipped(label))),
  );
  return h("div.scroll", h("table.matrix", head, rows));
}
