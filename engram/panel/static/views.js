// Showing a tab. The address holds what is selected; what is typed stays out of it, and so out of the history.

import { call, latestOnly, parsed, problem } from "./calls.js";

export const main = document.querySelector("main");
const tabs = [...document.querySelectorAll("[data-tab]")];
const typed = Object.fromEntries(tabs.map((link) => [link.dataset.tab, {}]));
const received = new WeakMap(); // each part's HTML as the server sent it
const askView = latestOnly();
const askStatus = latestOnly();
let shownLayout = "";

export function currentTab() {
  const name = location.hash.slice(1).split("?")[0];
  return Object.hasOwn(typed, name) ? name : "review";
}

export function setTyped(fields) {
  Object.assign(typed[currentTab()], { page: "" }, fields);
}

/** Makes the next `show` replace a part even if the server sends the same again. */
export function forget(element) {
  received.delete(element.closest("[data-region]") ?? element);
}

async function load(part) {
  const answer = await call(`/view/${part.dataset.load}`, JSON.parse(part.dataset.with));
  const html = answer.error ? problem(answer.error) : answer.html;
  if (received.get(part) !== html) part.innerHTML = html;
  received.set(part, html);
}

/** Only parts that changed are replaced, so that fields keep their text and lists their place. */
function swap(tab, fresh) {
  const parts = [...fresh.querySelectorAll("[data-region]")];
  for (const part of parts) received.set(part, part.outerHTML);
  const layout = [tab, ...parts.map((part) => part.dataset.region)].join();
  if (layout !== shownLayout || !parts.length) {
    shownLayout = layout;
    main.replaceChildren(fresh);
    main.scrollTop = 0;
    return;
  }
  const focused = document.activeElement.id;
  main.querySelectorAll("[data-region]").forEach((old, at) => {
    if (received.get(old) === received.get(parts[at])) return;
    const { scrollTop } = old;
    const keepsPlace = parts[at].querySelector("[aria-current]") && old.firstElementChild?.href === parts[at].firstElementChild?.href;
    old.replaceWith(parts[at]);
    if (keepsPlace) parts[at].scrollTop = scrollTop;
    if (!parts[at].matches("[data-list]")) parts[at].parentElement.closest(".pane")?.scrollTo(0, 0);
  });
  if (document.activeElement === document.body) document.getElementById(focused)?.focus();
}

function centreInCanvas(node) {
  const canvas = node.closest(".canvas");
  const [box, frame] = [node, canvas].map((element) => element.getBoundingClientRect());
  canvas.scrollLeft += box.x - frame.x - (frame.width - box.width) / 2;
}

export async function show({ reload = false } = {}) {
  const tab = currentTab();
  for (const link of tabs) link.ariaCurrent = link.dataset.tab === tab ? "page" : null;
  document.title = `${tab[0].toUpperCase()}${tab.slice(1)} · Engram`;
  main.ariaBusy = "true";
  const selected = Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
  const answer = await askView(`/view/${tab}`, { ...typed[tab], ...selected });
  if (!answer) return;
  const before = main.querySelector("[aria-current]");
  swap(tab, parsed(answer.error ? problem(answer.error) : answer.html));
  for (const node of main.querySelectorAll(".canvas .centre")) centreInCanvas(node);
  const current = main.querySelector("[aria-current]");
  if (current !== before && !document.activeElement.matches("[data-live]")) current?.scrollIntoView({ block: "nearest" });
  main.ariaBusy = null;
  for (const part of main.querySelectorAll("[data-load]")) if (reload || !received.has(part)) load(part);
}

/** After anything that may have changed the store. */
export async function refresh() {
  await show({ reload: true });
  const answer = await askStatus("/view/status");
  for (const part of [...parsed(answer?.html ?? "").children]) document.getElementById(part.id).replaceWith(part);
}
