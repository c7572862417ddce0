import { post, put, remove } from "../lib/api.js";
import { fill, h, refresh } from "../lib/dom.js";
import { action, card, field, form, outcome, prose } from "../lib/widgets.js";

export function aliasCard(model, aliases) {
  const [problem, rule] = [outcome(), "Up to 64 letters, digits, dots, hyphens and underscores"];
  const input = h("input", { required: true, pattern: "[A-Za-z0-9][\\w.\\-]{0,63}", title: rule, autocomplete: "off" });
  const refusal = h("div.refusal");
  input.oninput = () => fill(refusal); // its button is for the name that was refused

  async function move(name, force) {
    await put(`v1/aliases/${name}`, { model_id: model.id, force });
    refresh();
  }
  async function set() {
    const name = input.value;
    const taken = aliases.some((alias) => alias.name === name && alias.model_id !== model.id);
    if (taken && !confirm(`“${name}” names another model. Send its callers to this one?`)) return;
    fill(refusal);
    try {
      await move(name, false);
    } catch (error) {
      if (error.status !== 409) throw error;
      const anyway = action("Move anyway", problem, () => move(name, true), "button.danger");
      fill(refusal, h("div.notice.warning.stack", h("p", { role: "alert" }, prose(error.message)), h("div", anyway)));
    }
  }
  function show({ name, history }) {
    const button = (label, question, change, selector) =>
      action(label, problem, async () => confirm(question) && (await change(), refresh()), selector);
    const hasPast = history.filter((move) => move.rolled_back_at === null).length > 1;
    const rollBack = () => post(`v1/aliases/${name}/rollback`);
    return h(
      "div.toolbar.alias",
      h("strong", name),
      h(
        "div.row",
        hasPast && button("Roll back", `Point “${name}” at its previous model?`, rollBack, "button.quiet"),
        button(
          "Remove",
          `Remove “${name}”? Calls to it will fail.`,
          () => remove(`v1/aliases/${name}`),
          "button.quiet.danger",
        ),
      ),
    );
  }
  return card(
    "Name it",
    "Programs can call an alias in place of the id. Move it to a better model, and they follow.",
    aliases.filter((alias) => alias.model_id === model.id).map(show),
    problem.element,
    form(set, h("div.row", field("Alias", input), h("button", "Set alias")), refusal),
  );
}
