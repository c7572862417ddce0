import { download, follow, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { action, card, checkbox, outcome, warnings } from "../lib/widgets.js";
import { uploader } from "./uploader.js";

const REASONS = 3;

export function scoresButtons(job, stem, problem) {
  const save = (format) => () => download(`v1/jobs/${job.id}/file?format=${format}`, `${stem}.${format}`);
  return h(
    "div.row",
    action("Download CSV", problem, save("csv"), "button.primary"),
    action("Parquet", problem, save("parquet")),
  );
}

export async function scoreFileCard(model, signal) {
  const [result, problem] = [h("div.stack", { hidden: true }), outcome()];
  const withReasons = checkbox(`Give ${REASONS} reasons for each row (much slower)`);

  async function score(dataset, meter) {
    result.hidden = true;
    const request = { dataset_id: dataset.id, keep: "all", reasons: withReasons.control.checked ? REASONS : 0 };
    const job = await follow(await post(`v1/models/${model.id}/scorings`, request), signal, meter.setJob);
    if (job.status !== "succeeded") throw new Error(job.error ?? "The job was cancelled.");
    const done = h("strong", { role: "status" }, `${plural(job.result.rows, "row")} scored`);
    const buttons = scoresButtons(job, `${dataset.name.replace(/\.\w+$/, "")}-scored`, problem);
    fill(result, h("div.notice.done.toolbar", done, buttons), warnings(job.warnings));
    result.hidden = false;
  }
  const drop = await uploader({ title: "Drop new rows here", onUploaded: score });
  return card(
    "Score a file",
    "You get its columns back, with the predictions added.",
    withReasons,
    drop,
    result,
    problem.element,
  );
}
