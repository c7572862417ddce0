import { destroyCharts, lineChart } from "../lib/charts.js";
import { fill, h } from "../lib/dom.js";
import { shorten } from "../lib/format.js";
import { card, field, option } from "../lib/widgets.js";

const share = (title, max) => ({ title, max, isShare: true });
const diagonal = (from, to) => ({ x: [from, to], y: [from, to] });

/** One report's charts. `mark` shows a row of its table of thresholds on them. */
export function curveCharts(report, metrics) {
  return overlaidCharts([{ name: "This model", report }], metrics);
}

/** Each of `entries` is { name, report }, and gets the colour of its place. An entry without a report is skipped. */
export function overlaidCharts(entries, metrics, legend) {
  const reported = entries.map((entry, index) => ({ ...entry, index })).filter((entry) => entry.report);
  const seriesOf = (pick) => reported.map(({ name, index, report }) => ({ name, index, curve: pick(report) }));
  const labels = Object.keys(reported[0].report.curves);
  const select = h(
    "select",
    { onchange: draw },
    labels.map((label) => option(label, shorten(label, 80))),
  );
  const plots = h("div.plots");
  const shareOf = (label) => metrics.per_class?.[label].share ?? metrics.baselines.average_precision;
  let charts = [];

  function draw() {
    destroyCharts(plots);
    const label = select.value;
    charts =
      metrics.rmse == null
        ? classCharts((kind) => seriesOf((report) => report.curves[label][kind]), shareOf(label))
        : [amountChart(seriesOf((report) => report.predicted_against_actual))];
    fill(
      plots,
      charts.map((chart) => chart.element),
    );
  }
  function mark(row) {
    charts[0].mark({ x: row.recall, y: row.precision });
    charts[1].mark({ x: row.false_positives / (row.false_positives + row.true_negatives), y: row.recall });
  }
  if (metrics.rmse == null && labels.length === 0) return { element: null, mark() {} };
  if (metrics.per_class) [select.value] = labels.toSorted((a, b) => shareOf(a) - shareOf(b));
  draw();
  const picker = labels.length > 1 && h("div.short", field("Class, against all the others", select));
  return { element: card("Curves", null, picker, legend, plots), mark };
}

function classCharts(seriesOf, rate) {
  const reliability = seriesOf("reliability");
  const highest = Math.max(1e-6, ...reliability.flatMap(({ curve }) => [...curve.x, ...curve.y]));
  const step = 10 ** Math.floor(Math.log10(highest));
  const top = Math.min(1, [2, 4, 5, 8, 10].find((multiple) => multiple * step >= highest) * step);
  return [
    lineChart({
      title: "Precision and recall",
      note: "Higher is better. The dashes are a guess.",
      x: share("Cases caught"),
      y: share("Alerts that are right"),
      series: seriesOf("precision_recall"),
      reference: { x: [0, 1], y: [rate, rate] },
    }),
    lineChart({
      title: "ROC",
      note: "Nearer the top left is better.",
      x: share("Other rows flagged"),
      y: share("Cases caught"),
      series: seriesOf("roc"),
      reference: diagonal(0, 1),
    }),
    lineChart({
      title: "Reliability",
      note: "True probabilities lie on the dashes.",
      x: share("Probability given", top),
      y: share("How often it happened", top),
      series: reliability,
      reference: diagonal(0, top),
      dots: true,
    }),
  ];
}

function amountChart(series) {
  const values = series.flatMap(({ curve }) => curve.x);
  return lineChart({
    title: "Predicted and actual",
    note: "Each dot is a group of rows. Unbiased predictions lie on the dashes.",
    x: { title: "Mean prediction" },
    y: { title: "Mean actual value" },
    series,
    reference: diagonal(Math.min(...values), Math.max(...values)),
    dots: true,
  });
}
