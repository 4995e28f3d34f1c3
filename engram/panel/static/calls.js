// Talking to the server, and telling the person what came of it. All HTML here was escaped by the server.

const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given); // storage belongs to this port alone, and outlives a reload
  history.replaceState(null, "", `/${location.hash}`);
}

/** Resolves to the server's answer, or to `{error}`. */
export async function call(path, fields = {}) {
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: { Authorization: `Bearer ${localStorage.getItem("token")}`, "Content-Type": "application/json" },
      body: JSON.stringify(fields),
    });
    if (response.status === 403) return { error: "This page is from an earlier run. Open the address that <code>engram entry</code> printed." };
    const answer = await response.json();
    for (const message of answer.messages ?? []) toast(message, "ok");
    for (const notice of answer.notices ?? []) toast(notice, "warning");
    return answer;
  } catch {
    return { error: "The panel has stopped. Start it again with <code>engram entry</code>." };
  }
}

function inOwnZone(date) {
  const shifted = new Date(date - date.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 16).replace("T", " ");
}

export function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const time of template.content.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    if (!Number.isNaN(date.valueOf())) time.textContent = inOwnZone(date);
  }
  return template.content;
}

export function fieldsOf(form) {
  return Object.fromEntries(new FormData(form));
}

export function problem(html) {
  return `<p class="notice error" data-refused>${html}</p>`;
}

export function toast(html, kind) {
  const toasts = document.getElementById("toasts");
  const note = parsed(`<p class="notice ${kind}">${html}</p>`).firstChild;
  for (const old of [...toasts.children]) if (old.isEqualNode(note) || toasts.children.length > 3) old.remove();
  toasts.append(note);
  const expire = () => (note.matches(":hover") ? setTimeout(expire, 1000) : note.remove());
  setTimeout(expire, (kind === "ok" ? 2500 : 8000) + 40 * note.textContent.length);
}

/** Wraps `call` so that an answer which a later one has overtaken comes back as null. */
export function latestOnly() {
  let turn = 0;
  return async (path, fields) => {
    const mine = ++turn;
    const answer = await call(path, fields);
    return mine === turn ? answer : null;
  };
}

export function debounced(work, milliseconds) {
  let timer;
  const soon = (...values) => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds, ...values);
  };
  soon.cancel = () => clearTimeout(timer);
  return soon;
}
