import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, exact, number, percent, plural, time } from "../lib/format.js";
import * as ui from "../lib/widgets.js";
import { trainingForm } from "../parts/training-form.js";
import { MODEL_COLUMNS } from "./lists.js";

const PREVIEW_COLUMNS = 50;
const LISTED_LETTERS = 32;

export async function datasetPage({ id }) {
  const [dataset, methods, models] = await Promise.all([
    get(`v1/datasets/${id}`),
    get("v1/algorithms"),
    get("v1/models", { dataset_id: id }),
  ]);
  const problem = ui.outcome();
  const facts = [plural(dataset.rows, "row"), plural(dataset.columns.length, "column"), time(dataset.created_at)];
  const question = "Delete this dataset? Models trained on it keep working.";
  return [
    ui.pageHead(dataset.name, facts, ui.deleteButton("datasets", id, question, problem)),
    problem.element,
    ui.warnings(dataset.warnings),
    h(
      "div.split",
      ui.card("Train a model", null, await trainingForm(dataset, methods.items)),
      h("div.stack", ui.card("Columns", null, columnTable(dataset)), preview(dataset)),
    ),
    models.items.length > 0 && ui.card("Models of this table", null, ui.table(MODEL_COLUMNS, models.items)),
  ];
}

function columnTable({ columns, rows }) {
  return ui.table(
    [
      ["Name", (column) => h("strong", ui.clipped(column.name))],
      ["Type", (column) => ui.badge(column.type)],
      ["Values", (column) => ui.clipped(summary(column)), "soft"],
      ["Missing", (column) => (column.missing ? percent(column.missing / rows) : "–"), "figure"],
    ],
    columns,
  );
}

function summary({ type, minimum, maximum, distinct, top }) {
  if (minimum != null)
    return [minimum, maximum].map(type === "number" ? number : (iso) => iso.slice(0, 10)).join(" to ");
  const all = top?.length >= distinct && top.join(", ");
  return all && all.length <= LISTED_LETTERS ? all : `${count(distinct)} different`;
}

function preview(dataset) {
  const columns = dataset.columns.slice(0, PREVIEW_COLUMNS).map(({ name, type }) => {
    const cell = (row) => (row[name] == null ? "–" : type === "number" ? exact(row[name]) : ui.clipped(row[name]));
    return [ui.clipped(name), cell, type === "number" ? "figure" : ""];
  });
  const note = dataset.columns.length > PREVIEW_COLUMNS && `The first ${PREVIEW_COLUMNS} columns are shown.`;
  const guesses = Object.entries(dataset.reading).filter(([, value]) => value !== null && typeof value !== "object");
  const reading = ui.definitions(guesses.map(([name, value]) => [name, h("code", JSON.stringify(value))]));
  return ui.card("First rows", note, ui.table(columns, dataset.preview, 5), ui.fold("How the file was read", reading));
}
