import { follow, get, isActive, post } from "../lib/api.js";
import { h, refresh } from "../lib/dom.js";
import { plural, seconds, time } from "../lib/format.js";
import * as ui from "../lib/widgets.js";
import { curveCharts } from "../parts/curves.js";
import { headline } from "../parts/headline.js";
import { leaderboard } from "../parts/leaderboard.js";
import { scoresButtons } from "../parts/score-file.js";

export function jobTitle({ kind, request }) {
  const titles = { train: `Train for ${request.target}`, compare: `Compare for ${request.target}` };
  return titles[kind] ?? (kind === "evaluate" ? "Evaluate a model" : "Score a table");
}

export function jobMethod({ kind, request }) {
  if (kind === "compare") return plural(request.ensembles.length, "method");
  return kind === "train" ? (request.ensemble?.algorithm ?? "auto") : null;
}

/** The tab "follow" leads on to the model, even if the training was over before this page opened. */
export async function jobPage({ id, tab, signal }) {
  const [job, problem] = [await get(`v1/jobs/${id}`), ui.outcome()];
  if (tab === "follow" && !signal.aborted && hasTrained(job)) openModel(job);
  const facts = [
    !isActive(job) && ui.statusBadge(job),
    jobMethod(job),
    ui.link(`datasets/${job.dataset_id}`, "Dataset"),
    job.input_model_id && ui.link(`models/${job.input_model_id}`, "Model"),
    time(job.created_at),
    job.finished_at && job.started_at && seconds((new Date(job.finished_at) - new Date(job.started_at)) / 1000),
  ];
  const button = isActive(job)
    ? ui.action("Cancel", problem, () => post(`v1/jobs/${id}/cancel`), "button.danger")
    : ui.deleteButton("jobs", id, "Delete the record of this job? Its models stay.", problem);
  return [
    ui.pageHead(jobTitle(job), facts, button),
    problem.element,
    ui.warnings(job.warnings),
    isActive(job) ? watch(job, signal) : await result(job, problem),
    ui.fold("The request", h("pre", JSON.stringify(job.request, null, 2))),
  ];
}

const hasTrained = (job) => job.kind === "train" && job.status === "succeeded";

// Replacing the address keeps Back from returning to a page that only leads forward.
const openModel = (job) => location.replace(`#/models/${job.model_id}`);

function watch(job, signal) {
  const [meter, problem] = [ui.progress(), ui.outcome()];
  problem.run(meter.element, async () => {
    const ended = await follow(job, signal, meter.setJob);
    if (hasTrained(ended)) openModel(ended);
    else refresh();
  });
  return ui.card("Working", "The job goes on if you leave this page.", meter.element, problem.element);
}

async function result(job, problem) {
  if (job.status !== "succeeded") {
    return ui.empty(
      h("h2", job.status === "failed" ? "This job failed" : "This job was cancelled"),
      job.error && h("p", { role: "alert" }, ui.prose(job.error)),
      h("a.button", { href: `#/datasets/${job.dataset_id}` }, "Back to the dataset"),
    );
  }
  if (job.kind === "compare") return leaderboard(job.result);
  if (job.kind === "evaluate")
    return [headline(job.result.metrics), curveCharts(job.result.report, job.result.metrics).element];
  if (job.kind === "train") {
    return ui.empty(
      h("h2", "The model is ready"),
      h("a.button.primary", { href: `#/models/${job.model_id}` }, "Open it"),
    );
  }
  return ui.empty(h("h2", `${plural(job.result.rows, "row")} scored`), scoresButtons(job, "scores", problem));
}
