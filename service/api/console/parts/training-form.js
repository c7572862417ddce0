import { post } from "../lib/api.js";
import { fill, go, h } from "../lib/dom.js";
import { apiEditor } from "../lib/schema-form.js";
import { checkbox, field, fold, form, gradually } from "../lib/widgets.js";
import { methodPicker } from "./method-picker.js";
import { targetPicker } from "./target-picker.js";

// The job's other fields are offered as its schema describes them.
const OWN_FIELDS = ["dataset_id", "target", "task", "positive_label", "ensemble", "exclude", "include"];
const API_ONLY_FIELDS = ["search"]; // a plain object, which the schema's editors cannot show
const JUDGING_FIELDS = ["validation", "threshold"];
const COLUMNS_AT_FIRST = 100;

export async function trainingForm(dataset, methods) {
  const names = dataset.columns.map((column) => column.name);
  const method = methodPicker(methods);
  const target = targetPicker(dataset, method.offerFor);
  const exclude = columnPicker(names, "Leave out", "Anything that is not yet known when a prediction is needed.");
  const include = columnPicker(
    names,
    "Always use",
    "Columns that look like identifiers or free text are left out otherwise.",
  );
  const judging = await apiEditor("TrainingJob", (name) => JUDGING_FIELDS.includes(name), names);
  const elsewhere = [...OWN_FIELDS, ...JUDGING_FIELDS, ...API_ONLY_FIELDS];
  const rest = await apiEditor("TrainingJob", (name) => !elsewhere.includes(name), names);

  async function submit() {
    const choice = method.value();
    const setup = {
      ...target.value(),
      exclude: exclude.value(),
      include: include.value(),
      ...judging.value(),
      ...rest.value(),
    };
    const job = await post(choice.ensembles ? "v1/comparisons" : "v1/jobs", {
      dataset_id: dataset.id,
      ...setup,
      ...choice,
    });
    go(`jobs/${job.id}/follow`);
  }
  return form(
    submit,
    target.element,
    method.element,
    fold("Columns to use", exclude.element, include.element),
    fold("Validation, threshold and more", judging.element, rest.element),
    method.submitButton,
  );
}

function columnPicker(names, label, hint) {
  const [chosen, matches] = [new Set(), h("div.checks", { role: "group", ariaLabel: label })];
  const search = h("input", { type: "search", placeholder: "Find a column", oninput: draw });
  search.onkeydown = (event) => event.key !== "Enter"; // which would start the training
  function draw() {
    const found = names.filter((name) => name.toLowerCase().includes(search.value.trim().toLowerCase()));
    const toggle = (name) => chosen.delete(name) || chosen.add(name);
    const box = (name) => checkbox(name, { checked: chosen.has(name), onchange: () => toggle(name) });
    const list = h("div");
    fill(
      matches,
      list,
      gradually(list, found, box, COLUMNS_AT_FIRST),
      !found.length && h("p.note", "No column matches."),
    );
  }
  draw();
  return { element: h("div", field(label, search, hint), matches), value: () => [...chosen] };
}
