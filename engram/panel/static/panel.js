// Wires the page up. The server's HTML says what each control does, in `data-` attributes.

import { act, closeDialog, confirmed, dialog, onEdit, openFrom, refreshUnasked, reopenDraft } from "./actions.js";
import { debounced, fieldsOf } from "./calls.js";
import { followInPreview, spreadFields } from "./editor.js";
import { onKey } from "./keys.js";
import { noteSetting, saveSettings } from "./settings.js";
import { currentTab, main, refresh, setTyped, show } from "./views.js";

const showSoon = debounced(show, 90);
const isIdle = () => !document.hidden && !main.ariaBusy && !document.querySelector("dialog[open]");

document.addEventListener("click", async (event) => {
  const { target } = event;
  // The second half of a double click would land on the next item, which nobody has read.
  if (event.detail > 1 && target.closest(".review .actions")) return event.preventDefault();
  const button = target.closest("button[type=button]");
  if (!button) return;
  const { dataset } = button;
  const fields = JSON.parse(dataset.with ?? "{}");
  if (dataset.confirm && !(await confirmed(dataset.confirm))) return;
  if ("do" in dataset) delete button.closest("[data-unsaved]")?.dataset.unsaved;
  if ("do" in dataset) act(button, fields);
  if ("open" in dataset) openFrom(button, fields);
  if ("close" in dataset) closeDialog();
  if ("keys" in dataset) document.getElementById("keys").showModal();
  if ("set" in dataset) {
    setTyped(fields);
    show({ reload: true });
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.do) return;
  event.preventDefault();
  if (form.matches("[data-auto]")) saveSettings();
  else act(form, fieldsOf(form));
});

main.addEventListener("input", (event) => {
  const { target } = event;
  if (target.form?.matches("[data-auto]")) noteSetting(event);
  if (!target.matches("[data-live]")) return;
  setTyped({ [target.name]: target.value });
  if (target.matches("[data-leaves]") && location.hash.includes("?")) history.pushState(null, "", `#${currentTab()}`);
  showSoon();
});

main.addEventListener("focusout", saveSettings);

// Pointing at a memory in a picture picks out its lines.
for (const type of ["pointerover", "focusin"]) {
  main.addEventListener(type, ({ target }) => {
    const node = target.closest("[data-node]");
    for (const edge of main.querySelectorAll("[data-ends]")) {
      const isOwn = node?.parentNode === edge.parentNode && edge.dataset.ends.split(" ").includes(node.dataset.node);
      edge.classList.toggle("lit", isOwn);
    }
  });
}

dialog.addEventListener("input", ({ target }) => onEdit(target.form));
dialog.addEventListener("focusin", ({ target }) => followInPreview(target));
dialog.addEventListener("cancel", (event) => event.preventDefault());
dialog.addEventListener("change", async ({ target }) => {
  if (target.name.endsWith(".text") && (await spreadFields(target.form))) onEdit(target.form);
});
dialog.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.isComposing) return;
  event.preventDefault();
  closeDialog();
});

document.addEventListener("keydown", onKey);
addEventListener("hashchange", () => show().then(() => main.scrollTo(0, 0)));
addEventListener("focus", () => isIdle() && refreshUnasked());
setInterval(() => isIdle() && main.querySelector("[data-poll]") && refresh(), 4000);
refresh().then(reopenDraft);
