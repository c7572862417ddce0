import { post, put, remove } from "../lib/api.js";
import { h, refresh } from "../lib/dom.js";
import { action, card, field, form, outcome } from "../lib/widgets.js";

export function aliasCard(model, aliases) {
  const [problem, rule] = [outcome(), "Up to 64 letters, digits, dots, hyphens and underscores"];
  const input = h("input", { required: true, pattern: "[A-Za-z0-9][\\w.\\-]{0,63}", title: rule, autocomplete: "off" });

  async function set() {
    const taken = aliases.some(({ name, model_id: id }) => name === input.value && id !== model.id);
    if (taken && !confirm(`“${input.value}” names another model. Send its callers to this one?`)) return;
    await put(`v1/aliases/${input.value}`, { model_id: model.id });
    refresh();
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
    form(set, h("div.row", field("Alias", input), h("button", "Set alias"))),
  );
}
