// An editor's live preview, and its draft.

import { call, debounced, fieldsOf, latestOnly, parsed } from "./calls.js";

const askPreview = latestOnly();
const filled = new WeakMap(); // each list's options as the server sent them
let edits = 0;

export const isPreviewBehind = (form) => Boolean(form.querySelector("[data-preview][aria-busy]"));

function fillLists(form) {
  for (const options of form.querySelectorAll("[data-options-of]")) {
    const list = form.elements[options.dataset.optionsOf];
    if (filled.get(list) !== options.innerHTML) list.innerHTML = options.innerHTML;
    filled.set(list, options.innerHTML);
  }
}

function markFault(form) {
  for (const old of form.querySelectorAll(".fault")) old.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
  const message = form.querySelector("[data-beside]");
  const field = form.elements[message?.dataset.beside];
  if (!field || !edits) return; // a form that is still blank has done nothing wrong
  field.ariaInvalid = "true";
  field.parentElement.append(parsed(`<p class="problem fault">${message.innerHTML}</p>`));
  field.closest("details")?.setAttribute("open", "");
}

export function startEditor(form) {
  edits = 0;
  fillLists(form);
}

async function preview(form) {
  const asked = edits;
  const answer = await askPreview("/view/preview", fieldsOf(form));
  if (!answer || !form.isConnected || asked !== edits) return; // or it would undo a choice made since
  form.querySelector("[data-preview]").ariaBusy = null;
  form.querySelector("[data-problem]").innerHTML = answer.error ?? "";
  if (answer.error) return;
  const choice = document.activeElement.matches("[type=radio]") && document.activeElement.name;
  form.querySelector("[data-preview]").innerHTML = answer.html;
  if (choice) form.querySelector(`[name="${choice}"]:checked`)?.focus(); // the preview holds the choices too
  fillLists(form);
  markFault(form);
}

const previewSoon = debounced(preview, 150);

/** In a batch, the preview follows the memory that is being edited. */
export function followInPreview(field) {
  const sets = [...(field.form?.querySelectorAll("fieldset") ?? [])];
  const kept = sets.filter((set) => !set.querySelector("[name$='.omit']:checked"));
  if (sets.length > 1) field.form.querySelectorAll(".change")[kept.indexOf(field.closest("fieldset"))]?.scrollIntoView();
}

export function catchUp(form) {
  previewSoon.cancel();
  return preview(form);
}

export function noteEdit(form) {
  edits += 1;
  if (!form.matches("[data-previewed]")) return;
  form.querySelector("[data-preview]").ariaBusy = "true";
  previewSoon(form);
}

export function setValues(form, values) {
  for (const [name, value] of Object.entries(values)) {
    const field = form.elements[name];
    if (!field || name === "digest") continue;
    if (field.type === "checkbox") field.checked = true;
    else if (field.type === "select-one" && ![...field.options].some((one) => one.value === value)) field.add(new Option(value, value, true, true));
    else field.value = value;
    if (value) field.closest?.("details")?.setAttribute("open", "");
  }
}

/** Moves what was typed into a text as `| TAGS: ci` to its own field. Resolves to whether anything moved. */
export async function spreadFields(form) {
  const asked = edits;
  const answer = await call("/view/spread", fieldsOf(form));
  const inputs = [...parsed(answer.html ?? "").querySelectorAll("input")];
  if (asked !== edits || !inputs.length) return false;
  setValues(form, Object.fromEntries(inputs.map((input) => [input.name, input.value])));
  return true;
}

/** A draft lasts as long as the browser's tab. */
export const draft = {
  read: () => JSON.parse(sessionStorage.getItem("draft")),
  keep: (html, form) => sessionStorage.setItem("draft", JSON.stringify({ html, values: fieldsOf(form) })),
  drop: () => sessionStorage.removeItem("draft"),
};
