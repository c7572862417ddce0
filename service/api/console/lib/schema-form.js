// Form controls from JSON Schema, so that a new method or parameter needs no change here.
//
// An editor is { element, value() }. Its value is undefined where the user chose nothing, which leaves the server's
// default in force. A context holds the `root` that references point into, and the table's `columns`.

import { Numeral, get } from "./api.js";
import { fill, h } from "./dom.js";
import { words } from "./format.js";
import { field, option, prose } from "./widgets.js";

const COLUMN_FIELDS = /^(\w+_)?column$/;
const DECIMAL = /^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

let openapi;

/** An editor for some fields of one of the API's own schemas. */
export async function apiEditor(schemaName, isWanted = () => true, columns = []) {
  openapi ??= await get("openapi.json");
  return objectEditor(openapi.components.schemas[schemaName], { root: openapi, columns }, {}, isWanted);
}

/** `preset` holds what an enclosing default sets, as AdaBoost's sets the depth of its trees. */
export function objectEditor(schema, context, preset = {}, isWanted = () => true) {
  const properties = Object.entries(schema.properties).filter(([name]) => isWanted(name));
  const tags = properties.filter(([, own]) => "const" in own).map(([name, own]) => [name, own.const]);
  const editors = properties
    .filter(([, own]) => !("const" in own))
    .map(([name, own]) => [name, editor(name, own, context, preset[name], schema.required?.includes(name))]);
  return {
    element: h(
      "div.fields",
      editors.map(([, { element }]) => element),
    ),
    value: () => Object.fromEntries([...tags, ...editors.map(([name, { value }]) => [name, value()])].filter(isGiven)),
  };
}

const isGiven = ([, value]) => value !== undefined;

function editor(name, schema, context, preset, required = false) {
  const arms = (schema.anyOf ?? [schema]).map((arm) => resolve(arm, context)).filter((arm) => arm.type !== "null");
  const about = { label: words(name), hint: schema.description, fallback: schema.default, preset, required };
  if (arms[0].discriminator) return unionEditor(arms[0], context, about);
  if (arms[0].items?.discriminator) return listEditor(arms[0], context, about);
  if (COLUMN_FIELDS.test(name)) return choiceEditor(context.columns, about);
  if (arms[0].type === "boolean") return choiceEditor([true, false], about);
  if (arms.every((arm) => arm.enum || "const" in arm)) return choiceEditor(arms.flatMap(choicesOf), about);
  if (arms[0].additionalProperties?.enum) return mapEditor(arms[0].additionalProperties.enum, about);
  return textEditor(arms, about);
}

const choicesOf = (arm) => arm.enum ?? ("const" in arm ? [arm.const] : []);

function resolve(schema, { root }) {
  return schema.$ref
    ? schema.$ref
        .split("/")
        .slice(1)
        .reduce((node, step) => node[step], root)
    : schema;
}

function blankOption({ required, fallback }) {
  return option("", required ? "Choose…" : fallback == null ? "Default" : `Default (${fallback})`);
}

function choiceEditor(choices, about) {
  const options = choices.map((choice, index) => option(index, String(choice)));
  const select = h("select", { required: about.required }, blankOption(about), options);
  if (about.preset !== about.fallback && choices.includes(about.preset)) select.value = choices.indexOf(about.preset);
  return { element: field(about.label, select, about.hint), value: () => choices[select.value] };
}

function textEditor(arms, { label, hint, fallback, preset, required }) {
  const types = arms.map((arm) => arm.type);
  const isCountOrShare = types.includes("integer") && types.includes("number");
  const spell = (value) => (isCountOrShare && value === 1 ? "1.0" : String(value ?? ""));
  const input = h("input", { required, placeholder: spell(fallback), spellcheck: false, autocomplete: "off" });
  if (preset != null && preset !== fallback) input.value = spell(preset);

  const read = (text, kinds) => (DECIMAL.test(text) && kinds.some(isNumeric) ? new Numeral(text) : text);
  function value() {
    const text = input.value.trim();
    if (text === "") return undefined;
    if (types[0] !== "array") return read(text, types);
    return text.split(",").map((item) => read(item.trim(), [arms[0].items.type]));
  }
  return { element: field(label, input, types[0] === "array" ? `${hint} Separate them with commas.` : hint), value };
}

const isNumeric = (type) => type === "number" || type === "integer";

function mapEditor(choices, { label, hint }) {
  const input = h("input", { placeholder: `name=${choices[1]}, …`, spellcheck: false, autocomplete: "off" });
  const pair = (item) => item.split(/=(?=[^=]*$)/).map((side) => side.trim());
  function value() {
    const pairs = input.value
      .split(",")
      .filter((item) => item.trim())
      .map(pair);
    return pairs.length > 0 ? Object.fromEntries(pairs.map(([name, choice = ""]) => [name, choice])) : undefined;
  }
  return { element: field(label, input, `${hint} One of ${choices.join(", ")}.`), value };
}

/** A choice of kind, with the chosen kind's own fields under it. */
function unionEditor({ discriminator: { mapping, propertyName } }, context, about) {
  const usual = about.preset ?? about.fallback;
  const blank = blankOption({ ...about, fallback: usual?.[propertyName] });
  const select = h(
    "select",
    { required: about.required },
    blank,
    Object.keys(mapping).map((kind) => option(kind)),
  );
  const details = h("div.nested");
  let chosen;
  select.onchange = () => {
    const schema = select.value && resolve({ $ref: mapping[select.value] }, context);
    chosen = schema ? objectEditor(schema, context, usual?.[propertyName] === select.value ? usual : {}) : undefined;
    fill(details, chosen && [h("p.note", prose(schema.description ?? "")), chosen.element]);
  };
  return { element: h("div.wide", field(about.label, select, about.hint), details), value: () => chosen?.value() };
}

function listEditor({ items, minItems = 1 }, context, { label, hint }) {
  const [members, list] = [new Set(), h("div.stack")];
  function add() {
    const member = unionEditor(items, context, { label: "Member", required: true });
    const drop = () => members.delete(member) && member.element.remove();
    member.element.append(h("button.quiet", { type: "button", onclick: drop }, "Remove"));
    members.add(member);
    list.append(member.element);
  }
  Array.from({ length: minItems }, add);
  const more = h("button", { type: "button", onclick: add }, "Add a member");
  return {
    element: h("fieldset.wide.stack", h("legend", label), h("p.note", hint), list, h("div", more)),
    value: () => [...members].map((member) => member.value()),
  };
}
