import { get, getFile, upload } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { apiEditor } from "../lib/schema-form.js";
import { fold, outcome, progress } from "../lib/widgets.js";

const PATIENCE_MILLISECONDS = 5000;

/**
 * A drop zone. It uploads the file, then awaits `onUploaded(dataset, meter)`, which may go on using the progress bar.
 * With `example`, a button offers the table of that name that comes with the service.
 */
export async function uploader({ title, example, onUploaded }) {
  const [problem, meter] = [outcome(), progress()];
  const options = await apiEditor("ReadOptions");
  const input = h("input", { type: "file", hidden: true, onchange: () => take(() => input.files[0]) });
  const fetchExample = async () => new File([await getFile(`docs/examples/${example}`)], example);
  const zone = h(
    "div.drop",
    h("strong", title),
    h("p.note", "CSV, Excel, Parquet, Arrow, JSON or ARFF, compressed or not"),
    h(
      "div.row",
      h("button.primary", { onclick: () => input.click() }, "Choose a file"),
      example && h("button", { onclick: () => take(fetchExample) }, "Try an example"),
    ),
    input,
    meter.element,
  );

  function explainWait() {
    get("health/ready").catch((error) => zone.ariaBusy && meter.set(error.message));
  }
  function take(obtainFile) {
    return problem.run(zone, async () => {
      const timer = setTimeout(explainWait, PATIENCE_MILLISECONDS);
      try {
        const file = await obtainFile();
        const report = (share) => meter.set(`${share < 1 ? "Uploading" : "Reading"} ${file.name}`, share);
        report(0);
        const dataset = await upload("v1/datasets", file, options.value(), report);
        clearTimeout(timer);
        await onUploaded(dataset, meter);
      } finally {
        clearTimeout(timer);
        meter.element.hidden = true;
        input.value = ""; // so that the same file can be chosen again, with other options
      }
    });
  }
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = ({ dataTransfer: { files } }) => {
    const [file] = files;
    zone.classList.remove("over");
    if (file) take(() => file);
  };
  const note = h("p.note", "Everything here is worked out from the file. Set an option only if a guess was wrong.");
  return h("div.stack", zone, problem.element, fold("Reading options", note, options.element));
}
