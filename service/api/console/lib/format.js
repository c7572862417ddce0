// Numbers, times and names, as a person reads them. They follow the page's language, like the server's messages.

const TAIL_LETTERS = 7;

const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? "–" : format(value));
};

const threePlaces = formatter({ minimumFractionDigits: 3, maximumFractionDigits: 3 });

export const count = formatter({ maximumFractionDigits: 0 });
export const number = formatter({
  maximumSignificantDigits: 4,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});
export const small = formatter({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
export const score = (value) => (value > 0 && value < 0.01 ? small(value) : threePlaces(value));
export const exact = formatter({ maximumSignificantDigits: 15, useGrouping: false });

const roundPercent = formatter({ style: "percent", maximumFractionDigits: 1 });
const smallPercent = formatter({ style: "percent", maximumSignificantDigits: 2 });

/** A rare event's share keeps two digits, however small, and a near certainty is not called a certainty. */
export function percent(share) {
  if (share > 0 && share < 1e-6) return "<0.0001%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return share < 0.01 ? smallPercent(share) : roundPercent(share);
}

export const plural = (amount, noun, nouns = `${noun}s`) => `${count(amount)} ${amount === 1 ? noun : nouns}`;
export const time = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const seconds = (value) => (value < 90 ? `${value.toFixed(value < 1 ? 2 : 1)} s` : `${count(value / 60)} min`);
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const quote = (label) => `“${shorten(label, 40)}”`;

/** Long names often differ only at the end, so it is the middle that gives way. */
export function headAndTail(text) {
  const letters = [...text];
  return [letters.slice(0, -TAIL_LETTERS).join(""), letters.slice(-TAIL_LETTERS).join("")];
}

export function shorten(text, most) {
  const [head, tail] = headAndTail(text);
  return [...text].length > most ? `${[...head].slice(0, most - TAIL_LETTERS - 1).join("")}…${tail}` : text;
}

/** The metric that models are compared by. */
export function mainMetric(metrics) {
  return metrics?.rmse == null
    ? { name: "average_precision", label: "Average precision" }
    : { name: "r2", label: "R²" };
}

/** How a model's rows were held out, to follow the word "Tested". */
export function tested({ method, column, runs }) {
  if (method === "time") return `forward by ${column}`;
  if (method === "group") return runs ? `on runs of ${column ?? "rows"}` : `on unseen ${column}`;
  return { cross_validation: "on shuffled folds", holdout: "on a holdout", none: "–" }[method];
}

export const testedBecause = (validation) => `Tested ${tested(validation)}. ${validation.reason ?? ""}`.trim();
