import { get } from "../lib/api.js";
import { go, h } from "../lib/dom.js";
import { card } from "../lib/widgets.js";
import { uploader } from "../parts/uploader.js";
import { MODEL_COLUMNS, listTable } from "./lists.js";

const STEPS = [
  ["Upload a table", "One row for each case, and a column that says what happened."],
  ["Choose what to predict", "Rarefy trains on it, and tests itself on rows that it has not seen."],
  ["Use the model", "Set how many alerts you want, then score a row, a file or live traffic."],
];

export async function homePage({ signal }) {
  const { items: models } = await get("v1/models", { limit: 5 });
  const onUploaded = (dataset) => signal.aborted || go(`datasets/${dataset.id}`);
  return [
    h(
      "header.hero",
      h("h1", "Predict the rare thing"),
      h("p", "Turn a table of past cases into calibrated probabilities of fraud, faults, churn or disease."),
    ),
    await uploader({ title: "Drop a table here", example: "payments.csv", onUploaded }),
    models.length > 0
      ? card("Latest models", null, listTable(MODEL_COLUMNS, models))
      : h(
          "ol.steps",
          STEPS.map(([title, text]) => h("li", h("strong", title), h("p.note", text))),
        ),
  ];
}
