// Showing a tab. The address holds what is selected; what is typed stays out of it, and so out of the history.

import { call, latestOnly, parsed, problem } from "./calls.js";

export const main = document.querySelector("main");
const tabs = [...document.querySelectorAll("[data-tab]")];
const typed = Object.fromEntries(tabs.map((link) => [link.dataset.tab, {}]));
const received = new WeakMap(); // each part's HTML as the server sent it
const askView = latestOnly();
const askStatus = latestOnly();
let shownLayout = "";
let holds = 0;

/** Nothing on the page can be decided until `work` is done. */
export async function whileBusy(work) {
  holds += 1;
  main.ariaBusy = "true";
  try {
    return await work;
  } finally {
    holds -= 1;
    if (!holds) main.ariaBusy = null;
  }
}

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
  if (received.get(part) !== html) part.replaceChildren(parsed(html));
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
    const isBeingTyped = old.matches("[data-unsaved]") && old.dataset.layer === parts[at].dataset.layer;
    if (received.get(old) === received.get(parts[at]) || isBeingTyped) return;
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

/** The address names what the server selected, so that the selection stays when the list changes. */
function pinSelection() {
  const place = main.querySelector("[data-place]")?.dataset.place;
  if (place) history.replaceState(null, "", place);
}

/** Resolves to the parts that are still loading. */
async function draw(reload) {
  const tab = currentTab();
  for (const link of tabs) link.ariaCurrent = link.dataset.tab === tab ? "page" : null;
  document.title = `${tab[0].toUpperCase()}${tab.slice(1)} · Engram`;
  const asked = location.hash;
  const selected = Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
  const answer = await askView(`/view/${tab}`, { ...typed[tab], ...selected });
  if (!answer) return [];
  const before = main.querySelector("[aria-current]");
  swap(tab, parsed(answer.error ? problem(answer.error) : answer.html));
  if (location.hash === asked) pinSelection();
  for (const node of main.querySelectorAll(".canvas .centre")) centreInCanvas(node);
  const current = main.querySelector("[aria-current]");
  if (current !== before && !document.activeElement.matches("[data-live]")) current?.scrollIntoView({ block: "nearest" });
  return [...main.querySelectorAll("[data-load]")].filter((part) => reload || !received.has(part)).map(load);
}

export function show({ reload = false } = {}) {
  return whileBusy(draw(reload));
}

/** After anything that may have changed the store. */
export async function refresh() {
  const loading = await show({ reload: true });
  const answer = await askStatus("/view/status");
  for (const part of [...parsed(answer?.html ?? "").children]) document.getElementById(part.id).replaceWith(part);
  return loading;
}
