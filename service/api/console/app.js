// The router. The address's fragment names the page, so every link survives a reload.

import { destroyCharts } from "./lib/charts.js";
import { h } from "./lib/dom.js";
import { empty, loading } from "./lib/widgets.js";
import { datasetPage } from "./pages/dataset.js";
import { homePage } from "./pages/home.js";
import { jobPage } from "./pages/job.js";
import { keyPage } from "./pages/key.js";
import { datasetsPage, jobsPage, modelsPage } from "./pages/lists.js";
import { modelPage } from "./pages/model.js";

// A page is an async function of { id, tab, signal } that gives its content. The signal aborts when the user leaves.
const PAGES = new Map([
  ["", homePage],
  ["key", keyPage],
  ["datasets", datasetsPage],
  ["datasets/id", datasetPage],
  ["jobs", jobsPage],
  ["jobs/id", jobPage],
  ["models", modelsPage],
  ["models/id", modelPage],
]);

const main = document.querySelector("main");
let visit = new AbortController();
let shown;

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [section = "", id, tab] = location.hash.split("/").slice(1);
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  if (location.hash !== shown) replaceContent(loading()); // a refresh keeps its place on the page
  shown = location.hash;

  const page = PAGES.get(id ? `${section}/id` : section) ?? unknownPage;
  const content = await page({ id, tab, signal }).catch(failurePage);
  if (signal.aborted) return;
  replaceContent(h("div.stack", content));
  document.title = `${main.querySelector("h1").textContent} · Rarefy`;
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

function replaceContent(element) {
  destroyCharts(main);
  main.replaceChildren(element);
}

async function unknownPage() {
  return empty(h("h1", "No such page"), h("a.button", { href: "#/" }, "Go to the start"));
}

function failurePage(error) {
  if (error.needsKey) return keyPage({ refusal: error });
  if (error.status === undefined) console.error(error);
  return empty(
    h("h1", error.status === 404 ? "Not found" : "This page could not be loaded"),
    h("p", { role: "alert" }, error.message),
    error.status === 404
      ? h("a.button", { href: "#/" }, "Go to the start")
      : h("button", { onclick: show }, "Try again"),
  );
}

addEventListener("hashchange", show);
// A file dropped beside a drop zone would otherwise replace the console.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
show();
