import { get, getAll, getIfKept, isActive, upload } from "../lib/api.js";
import { fill, go, h } from "../lib/dom.js";
import { count, mainMetric, percent, score, tested, time } from "../lib/format.js";
import { action, badge, card, clipped, empty, link, outcome, pageHead, statusBadge, table } from "../lib/widgets.js";
import { jobMethod, jobTitle } from "./job.js";

const PAGE_ITEMS = 25;
const REFRESH_MILLISECONDS = 1500;

const CREATED = ["Created", (item) => time(item.created_at), "soft"];
const DATASET_COLUMNS = [
  ["File", (dataset) => link(`datasets/${dataset.id}`, clipped(dataset.name))],
  ["Rows", (dataset) => count(dataset.rows), "figure"],
  ["Columns", (dataset) => count(dataset.columns.length), "figure"],
  ["Warnings", (dataset) => (dataset.warnings.length ? badge(dataset.warnings.length, "warning") : "–"), "figure"],
  CREATED,
];
const JOB_COLUMNS = [
  ["Job", (job) => link(`jobs/${job.id}`, clipped(jobTitle(job)))],
  ["Method", jobMethod],
  ["Status", (job) => [statusBadge(job), job.status === "running" && ` ${percent(job.progress)}`], "soft"],
  CREATED,
];
export const MODEL_COLUMNS = [
  ["Predicts", (model) => link(`models/${model.id}`, clipped(model.target))],
  ["Method", (model) => [model.ensemble.algorithm, model.parent_id && [" ", badge("new threshold")]]],
  ["Quality", quality, "figure"],
  ["Tested", (model) => clipped(tested(model.validation)), "soft"],
  ["Rows", (model) => count(model.rows), "figure"],
  CREATED,
];
const ALIAS_COLUMNS = [
  ["Alias", (alias) => link(`models/${alias.model_id}/use`, clipped(alias.name))],
  ["Model", (alias) => h("code", alias.model_id)],
];

export const listTable = (columns, items) => table(columns, items, Infinity);

export async function datasetsPage({ signal }) {
  return [
    pageHead("Datasets", [], h("a.button.primary", { href: "#/" }, "Upload a table")),
    await collection("v1/datasets", DATASET_COLUMNS, "No table has been uploaded yet.", signal),
  ];
}

export async function jobsPage({ signal }) {
  return [pageHead("Jobs"), await collection("v1/jobs", JOB_COLUMNS, "Nothing has been trained yet.", signal)];
}

export async function modelsPage({ signal }) {
  const [models, aliases] = await Promise.all([
    collection("v1/models", MODEL_COLUMNS, "There is no model yet.", signal),
    getAll("v1/aliases"),
  ]);
  const note = "Names that applications call, each pointing at one model.";
  const problem = outcome();
  return [
    pageHead("Models", [], importButton(problem)),
    problem.element,
    aliases.length > 0 && card("Aliases", note, table(ALIAS_COLUMNS, aliases)),
    models,
  ];
}

function importButton(problem) {
  const input = h("input", { type: "file", accept: ".npz", hidden: true });
  const button = h("button", { onclick: () => input.click() }, "Import a model");
  input.onchange = () =>
    problem.run(button, async () => {
      const [file] = input.files;
      input.value = "";
      go(`models/${(await upload("v1/models", file)).id}`);
    });
  return [button, input];
}

function quality({ metrics }) {
  const { name, label } = mainMetric(metrics);
  return metrics ? [h("span.note", `${label} `), score(metrics[name])] : h("span.note", "Not measured");
}

/** A table that grows a page at a time, and keeps any unfinished job in it up to date. */
async function collection(path, columns, whenEmpty, signal) {
  let { items, next_cursor: cursor } = await get(path, { limit: PAGE_ITEMS });
  if (items.length === 0) {
    return empty(h("p", whenEmpty), h("a.button", { href: "#/" }, "Start with a file or the example"));
  }
  const [rows, problem] = [h("div"), outcome()];
  const older = action("Show older", problem, loadOlder, "button.quiet");

  function draw() {
    const focused = rows.contains(document.activeElement) && document.activeElement.hash;
    fill(rows, listTable(columns, items));
    [...rows.querySelectorAll("a")].find((each) => each.hash === focused)?.focus();
    older.hidden = cursor === null;
  }
  async function loadOlder() {
    const page = await get(path, { limit: PAGE_ITEMS, cursor });
    [items, cursor] = [[...items, ...page.items], page.next_cursor];
    draw();
  }
  async function update() {
    const fresh = new Map((await get(path, { limit: Math.min(items.length, 500) })).items.map((job) => [job.id, job]));
    const pushedOut = items.filter((item) => isActive(item) && !fresh.has(item.id));
    for (const { id } of pushedOut) fresh.set(id, await getIfKept(`${path}/${id}`));
    items = items.map((item) => (fresh.has(item.id) ? fresh.get(item.id) : item)).filter(Boolean);
    draw();
  }
  const timer = setInterval(() => {
    if (signal.aborted) clearInterval(timer);
    else if (items.some(isActive)) problem.run(rows, update);
  }, REFRESH_MILLISECONDS);
  draw();
  return h("section.card.stack", rows, older, problem.element);
}
