import { fill, h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { objectEditor } from "../lib/schema-form.js";
import { checkbox, field, fold, option } from "../lib/widgets.js";

const DEFAULT = "auto";
const COMPARE = "compare";
const COMPARED_AT_FIRST = ["random_forest", "balanced_random_forest", "lightgbm"];

/** One method with its parameters, or several to compare. `offerFor` narrows the choice to those that suit a task. */
export function methodPicker(methods) {
  const [select, hint, details] = [h("select", { onchange: draw }), h("span"), h("div")];
  const submitButton = h("button.primary.large");
  let offered, value;

  function offerFor(task) {
    const suitable = methods.filter((method) => method.tasks.includes(task));
    if (suitable.length === offered?.length) return;
    const before = select.value;
    offered = suitable;
    const groups = [...Map.groupBy(offered, (method) => method.family)].map(([family, members]) =>
      h(
        "optgroup",
        { label: words(family) },
        members.map((method) => option(method.algorithm)),
      ),
    );
    fill(select, groups[0], option(COMPARE, "Compare several…"), groups.slice(1));
    select.value = [...select.options].some((each) => each.value === before) ? before : DEFAULT;
    draw();
  }
  function draw() {
    submitButton.textContent = select.value === COMPARE ? "Compare" : "Train";
    if (select.value === COMPARE) drawComparison();
    else drawMethod(offered.find((method) => method.algorithm === select.value));
  }
  function drawMethod({ when, source, parameters }) {
    const editor = objectEditor(parameters, { root: parameters });
    const folded = fold("Parameters", editor.element, h("p.note", `Source: ${source}`));
    folded.open = Boolean(parameters.required);
    fill(hint, when);
    fill(details, folded);
    value = () => ({ ensemble: editor.value() });
  }
  function drawComparison() {
    const boxes = offered
      .filter((method) => !method.parameters.required)
      .map(({ algorithm }) =>
        checkbox(algorithm, { value: algorithm, checked: COMPARED_AT_FIRST.includes(algorithm) }),
      );
    fill(hint, "Each is trained with its defaults on the same folds, beside a linear baseline.");
    fill(details, h("div.checks", { role: "group", ariaLabel: "Methods to compare" }, boxes));
    value = () => {
      const ensembles = [...details.querySelectorAll(":checked")].map((box) => ({ algorithm: box.value }));
      if (ensembles.length === 0) throw new Error("Tick at least one method to compare.");
      return { ensembles };
    };
  }
  return {
    element: h("div.stack", field("Method", select, hint), details),
    submitButton,
    offerFor,
    value: () => value(),
  };
}
