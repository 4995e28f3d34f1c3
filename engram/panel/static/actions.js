// Dialogs, and the calls that change something.

import { call, fieldsOf, toast } from "./calls.js";
import { catchUp, draft, isPreviewBehind, noteEdit, setValues, startEditor } from "./editor.js";
import { forget, main, refresh, whileBusy } from "./views.js";

const TIME_TO_LOOK = 500; // milliseconds; longer than the gap in a double press

export const dialog = document.getElementById("dialog");
const confirmation = document.getElementById("confirm");
let opened = ""; // the dialog's HTML as the server sent it
let unseenPlace = null; // of an item that changed while nobody was looking

export function confirmed(question) {
  document.getElementById("question").textContent = question;
  confirmation.returnValue = "";
  confirmation.showModal();
  return new Promise((resolve) => {
    confirmation.addEventListener("close", () => resolve(confirmation.returnValue === "yes"), { once: true });
  });
}

function showDialog(html) {
  opened = html;
  dialog.innerHTML = html;
  draft.drop();
  if (!dialog.open) dialog.showModal();
  startEditor(dialog.querySelector("form"));
  dialog.querySelector("textarea, [data-preview], button.primary")?.focus();
}

function hideDialog() {
  draft.drop();
  dialog.close();
}

/** What is typed before that must not act as shortcuts. */
async function openDialog(name, fields) {
  const answer = await whileBusy(call(`/view/${name}`, fields));
  if (answer.error) {
    toast(answer.error, "error");
    refresh();
    return;
  }
  showDialog(answer.html);
}

/** The button shows that it is working, since a preview may wait for the network. */
export async function openFrom(button, fields) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  const slow = setTimeout(toast, 1500, "Waiting for an answer…", "hint");
  await openDialog(button.dataset.open, fields);
  clearTimeout(slow);
  button.ariaBusy = null;
}

export function onEdit(form) {
  noteEdit(form);
  if (form.querySelector("textarea")) draft.keep(opened, form);
}

/** It needs nothing of the server, so what was typed comes back whatever has become of its subject. */
export function reopenDraft() {
  const kept = draft.read();
  if (!kept?.html) return;
  showDialog(kept.html);
  const form = dialog.querySelector("form");
  const changed = Object.entries(kept.values).filter(([name, value]) => fieldsOf(form)[name] !== value);
  setValues(form, Object.fromEntries(changed));
  onEdit(form);
}

export async function closeDialog() {
  if (dialog.querySelector("form[aria-busy]")) return; // what was sent cannot be called back
  if (!draft.read() || (await confirmed("Discard what you typed?"))) hideDialog();
}

function shownItem() {
  const pane = main.querySelector("[data-place]");
  return { place: pane?.dataset.place, content: [pane?.dataset.version, pane?.elements.digest?.value].join() };
}

async function refreshAndCompare() {
  const before = shownItem();
  await Promise.all(await refresh());
  const after = shownItem();
  if (after.place && (after.place !== before.place || after.content !== before.content)) unseenPlace = after.place;
}

/** For a refresh that nobody asked for. The key that comes next was meant for what was there before. */
export function refreshUnasked() {
  return main.querySelector("[data-place]") ? whileBusy(refreshAndCompare()) : refresh();
}

const timeToLook = () => new Promise((resolve) => setTimeout(resolve, TIME_TO_LOOK));

async function showingWork(source, work) {
  const cancel = source.querySelector("[data-close]");
  if (!cancel) return work;
  const problem = source.querySelector("[data-problem]");
  cancel.disabled = true;
  problem.replaceChildren(Object.assign(document.createElement("span"), { className: "note", textContent: source.dataset.working ?? "" }));
  const answer = await work;
  cancel.disabled = false;
  problem.replaceChildren();
  return answer;
}

async function send(source, fields) {
  const inDialog = dialog.contains(source);
  const answer = await showingWork(source, call(`/do/${source.dataset.do}`, fields));
  if (answer.stale && answer.html) {
    showDialog(answer.html);
    return onEdit(dialog.querySelector("form"));
  }
  if (inDialog && (answer.error || answer.stale)) {
    if (answer.stale) await catchUp(source);
    source.querySelector("[data-problem]").innerHTML = answer.error ?? answer.notices.join(" ");
    if (answer.stale) await Promise.all([refresh(), timeToLook()]);
    return;
  }
  if (answer.error) toast(answer.error, "error");
  if (answer.html) showDialog(answer.html);
  else if (inDialog) hideDialog();
  if (answer.go) history.replaceState(null, "", answer.go);
  if (!answer.error) forget(source);
  unseenPlace = null;
  await refresh();
  if (main.querySelector("[data-place]")) await timeToLook();
}

async function showLatest(form) {
  await catchUp(form);
  if (form.elements.digest) form.querySelector("[data-problem]").innerHTML ||= '<span class="note">The preview now has all that you typed. Approve once you have read it.</span>';
}

async function sayChanged() {
  unseenPlace = null;
  toast("Nothing was done: this changed while you were away. Read it again.", "warning");
  await timeToLook();
}

function decide(source, fields) {
  if (isPreviewBehind(source)) return showLatest(source);
  if (source.closest("[data-place]")?.dataset.place === unseenPlace) return sayChanged();
  if (source.dataset.do === "approve" && !fields.digest) return source.querySelector("[aria-invalid]")?.focus();
  return send(source, fields);
}

/** `source` is the form or button that asked. It waits its turn, so that a double click acts once. */
export async function act(source, fields) {
  if (source.ariaBusy) return;
  source.ariaBusy = "true";
  await whileBusy(decide(source, fields));
  source.ariaBusy = null;
}
