import { fill, h } from "../lib/dom.js";
import { count, number, percent, shorten } from "../lib/format.js";
import { bars, field, option } from "../lib/widgets.js";

const MOST_IMPLIED_CLASSES = 20;
const LABEL_NAMES = /^(target|label|class|category|outcome|y)$/i;

/** The column to predict, with its balance. `onTask` hears whether that means classification or regression. */
export function targetPicker({ columns }, onTask) {
  const options = columns.map((column, index) => option(index, shorten(column.name, 80)));
  const select = h("select", { required: true, onchange: chooseColumn }, option("", "Choose a column…"), options);
  const task = h("select", { onchange: draw }, option("classification", "A class"), option("regression", "An amount"));
  const [positive, details] = [h("select", { onchange: drawBalance }), h("div.stack")];
  const [taskField, balance] = [field("Each number is", task), h("div")];
  const column = () => columns[select.value];
  const classes = () => Object.entries(column().values ?? {}).sort((a, b) => b[1] - a[1]);
  const isBinary = () => task.value === "classification" && classes().length === 2;
  const positiveField = field("Class to detect", positive);

  function chooseColumn() {
    const { type, whole, distinct } = column() ?? {};
    task.value = type !== "number" || (whole && distinct <= MOST_IMPLIED_CLASSES) ? "classification" : "regression";
    taskField.hidden = !whole || distinct <= 2;
    draw();
  }
  function draw() {
    onTask(task.value);
    details.hidden = !column();
    if (!column()) return;
    fill(
      positive,
      classes()
        .toReversed()
        .map(([label]) => option(label, shorten(label, 80))),
    );
    positiveField.hidden = !isBinary();
    drawBalance();
  }
  function drawBalance() {
    const { minimum, maximum, distinct, values } = column();
    const total = classes().reduce((sum, [, rows]) => sum + rows, 0);
    const row = ([name, rows]) => {
      const tone = isBinary() && name === positive.value ? "rare" : "plain";
      return { name, tone, share: rows / total, text: `${count(rows)} · ${percent(rows / total)}` };
    };
    if (task.value === "regression")
      fill(balance, h("p.note", `An amount from ${number(minimum)} to ${number(maximum)}.`));
    else fill(balance, values ? bars(classes().map(row)) : h("p.note", `${count(distinct)} different values.`));
  }

  fill(details, taskField, balance, positiveField);
  select.value = likelyTarget(columns);
  chooseColumn();
  return {
    element: h("div.stack", field("Column to predict", select), details),
    value: () => ({ target: column().name, task: task.value, positive_label: isBinary() ? positive.value : undefined }),
  };
}

/** Its place, or "" where a guess could quietly train the wrong model. */
function likelyTarget(columns) {
  const named = columns.findLastIndex(({ name, values }) => values && LABEL_NAMES.test(name));
  return columns.at(-1).distinct === 2 ? columns.length - 1 : named >= 0 ? named : "";
}
