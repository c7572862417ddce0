// Line charts, drawn by Chart.js in the page's own colours.

import { h } from "./dom.js";
import { number, percent, shorten } from "./format.js";

const { Chart } = window;
const SERIES_COLOURS = 8;
const DASHES = [[], [6, 3], [2, 2]];

const colour = (name) => () => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const points = ({ x, y }) => x.map((value, index) => ({ x: value, y: y[index] }));

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
matchMedia("(prefers-color-scheme: dark)").onchange = () => Object.values(Chart.instances).forEach((c) => c.update());

export function destroyCharts(within) {
  for (const canvas of within.querySelectorAll("canvas")) Chart.getChart(canvas)?.destroy();
}

/** The mark that stands for the series at `index` in a legend. */
export function swatch(index) {
  const borderTopStyle = ["solid", "dashed", "dotted"][Math.floor(index / SERIES_COLOURS) % DASHES.length];
  return h("span.swatch", { style: { color: `var(--series-${index % SERIES_COLOURS})`, borderTopStyle } });
}

/**
 * Each of `series` is { name, curve, index }, and `reference` is a curve to judge them by. The axes `x` and `y` have a
 * `title`, and `isShare` or a `max` where that applies. `mark` puts a dot on the chart.
 */
export function lineChart({ title, note, x, y, series, reference, dots = false }) {
  const canvas = h("canvas", { role: "img", ariaLabel: `${title}. ${note}` });
  const element = h("figure", h("figcaption", h("h3", title), h("p.note", note)), h("div.plot", canvas));
  const marker = { label: "Threshold", data: [], pointRadius: 6, borderWidth: 2, clip: false, order: -1 };
  Object.assign(marker, { backgroundColor: colour("rare"), borderColor: colour("surface") });
  const guide = { data: points(reference), borderColor: colour("faint"), borderDash: [4, 4], borderWidth: 1, order: 1 };
  const describe = ({ dataset, parsed }) => [
    shorten(dataset.label, 40),
    `${x.title}: ${format(x)(parsed.x)}`,
    `${y.title}: ${format(y)(parsed.y)}`,
  ];
  const chart = new Chart(canvas, {
    type: "scatter",
    data: { datasets: [marker, guide, ...series.map((each) => line(each, dots))] },
    options: {
      animation: false,
      locale: "en",
      maintainAspectRatio: false,
      layout: { padding: { top: 6, right: 6 } },
      interaction: { mode: "nearest", intersect: false },
      datasets: { scatter: { showLine: true, pointRadius: 0 } },
      scales: { x: scale(x), y: scale(y) },
      plugins: {
        legend: { display: false },
        tooltip: {
          displayColors: false,
          filter: ({ dataset }, index) => dataset !== guide && index === 0,
          callbacks: { label: describe },
        },
      },
    },
  });
  function mark(point) {
    marker.data = point.y == null ? [] : [point];
    chart.update();
  }
  return { element, mark };
}

const format = (axis) => (axis.isShare ? percent : number);

function line({ name, curve, index }, dots) {
  const own = colour(`series-${index % SERIES_COLOURS}`);
  const borderDash = DASHES[Math.floor(index / SERIES_COLOURS) % DASHES.length];
  const look = { borderColor: own, backgroundColor: own, borderDash, borderWidth: 2, borderJoinStyle: "round" };
  return { label: name, data: points(curve), pointRadius: dots ? 3 : 0, clip: false, ...look };
}

function scale(axis) {
  return {
    ...(axis.isShare && { min: 0, max: axis.max ?? 1 }),
    title: { display: true, text: axis.title, color: colour("muted") },
    ticks: { callback: format(axis), color: colour("muted"), maxTicksLimit: axis.isShare ? 6 : 9, maxRotation: 0 },
    grid: { color: colour("line") },
    border: { display: false },
  };
}
