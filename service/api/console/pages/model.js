import { download, get, getAll, getIfKept } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, percent, plural, shorten, testedBecause, time } from "../lib/format.js";
import * as ui from "../lib/widgets.js";
import { aliasCard } from "../parts/alias.js";
import { classCards } from "../parts/confusion.js";
import { curlCard } from "../parts/curl.js";
import { curveCharts } from "../parts/curves.js";
import { headline } from "../parts/headline.js";
import { modelDetails } from "../parts/model-details.js";
import { scoreFileCard } from "../parts/score-file.js";
import { thresholdCard } from "../parts/threshold.js";
import { tryRowCard } from "../parts/try-row.js";

const TABS = [
  { path: "", title: "Performance", content: performance },
  { path: "use", title: "Predict", content: use },
  { path: "details", title: "Details", content: modelDetails },
];

export async function modelPage({ id, tab, signal }) {
  const [model, aliases] = await Promise.all([get(`v1/models/${id}`), getAll("v1/aliases")]);
  const names = aliases.filter((alias) => alias.model_id === model.id).map((alias) => alias.name);
  const [current, problem] = [TABS.find(({ path }) => path === tab) ?? TABS[0], ui.outcome()];
  const facts = [
    ...names.map((name) => ui.badge(name, "succeeded")),
    model.ensemble.algorithm,
    plural(model.rows, "row"),
    time(model.created_at),
    h("code", model.id),
  ];
  const tabs = TABS.map((each) =>
    h("a", { href: `#/models/${id}/${each.path}`, ariaCurrent: each === current ? "page" : null }, each.title),
  );
  return [
    ui.pageHead(
      titleOf(model),
      facts,
      ui.action("Download", problem, () => download(`v1/models/${model.id}/file`, `${model.id}.npz`)),
      ui.deleteButton("models", model.id, "Delete this model? Calls to it will fail.", problem),
    ),
    problem.element,
    model.parent_id && copyNotice(model),
    h("nav.tabs", { ariaLabel: "Model" }, tabs),
    await current.content(model, { aliases, names, signal }),
  ];
}

function titleOf({ target, positive_label: label }) {
  return `Predicts ${shorten(target, 40)}${label === null ? "" : ` = ${shorten(label, 24)}`}`;
}

function copyNotice({ parent_id: parent }) {
  const original = ui.link(`models/${parent}`, "another model");
  return h(
    "p.notice.done",
    "This is a copy of ",
    original,
    " with a new threshold. Aliases move only when you set them.",
  );
}

async function performance(model) {
  const { metrics } = model;
  if (metrics === null) {
    const text =
      "It was trained with validation `none`, so there are no figures, and its scores are not probabilities.";
    return [ui.warnings(model.warnings), ui.empty(h("h2", "This model was not measured"), h("p", ui.prose(text)))];
  }
  const report = await get(`v1/models/${model.id}/report`);
  const curves = curveCharts(report, metrics);
  return [
    ui.warnings(model.warnings),
    headline(metrics),
    h("p.note", testedBecause(model.validation)),
    report.thresholds.length > 0 && thresholdCard(model, report.thresholds, curves.mark),
    metrics.per_class && classCards(model),
    curves.element,
    report.importance.length > 0 && importanceCard(report.importance),
    h(
      "p.note",
      `Every figure comes from ${count(metrics.rows)} rows that were held out from the fit that scored them.`,
    ),
  ];
}

function importanceCard(columns) {
  const most = columns[0]?.importance || 1;
  const rows = columns.map(({ name, importance }) => ({ name, share: importance / most, text: percent(importance) }));
  return (
    rows.length > 0 &&
    ui.card("What it relies on", "Each column's share of the harm done by shuffling it.", ui.bars(rows))
  );
}

async function use(model, { aliases, names, signal }) {
  const [dataset, report] = await Promise.all([
    model.dataset_id && getIfKept(`v1/datasets/${model.dataset_id}`),
    model.metrics && get(`v1/models/${model.id}/report`),
  ]);
  const curl = curlCard(names[0] ?? model.id);
  return [
    tryRowCard(model, dataset, report?.importance ?? [], curl.setRow),
    h("div.halves", await scoreFileCard(model, signal), h("div.stack", aliasCard(model, aliases), curl.element)),
  ];
}
