// Asks a person to confirm, and shows why if the service then refuses.
import { button, h } from "./dom.js";

export function ask(question, explanation, verb, act, fields) {
  const refusal = h("p.note.bad", { role: "alert" });
  // The dialog may open under the pointer, in the middle of a double click.
  const confirm = h("button.primary", { onclick: (event) => event.detail < 2 }, verb);
  async function onsubmit(event) {
    event.preventDefault();
    [confirm.disabled, refusal.textContent] = [true, ""];
    try {
      await act();
      dialog.close();
    } catch (error) {
      [confirm.disabled, refusal.textContent] = [false, error.message];
      confirm.focus();
    }
  }
  const back = button("Back", () => dialog.close());
  const parts = [
    h("h1", question),
    h("p.quiet", explanation),
    fields,
    refusal,
    h("div.actions", back, confirm),
  ];
  // Or while Enter is still held down.
  const onkeydown = (event) => !(event.key === "Enter" && event.repeat);
  const form = h("form.asking", { onsubmit, onkeydown }, parts);
  const dialog = h("dialog.card", { "aria-label": question, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
