// Keeps the page in step with the queue and the catalogue, and carries out what the reader does.

import { setUpAsking } from "./ask.js";
import { button, el, entryCard, flag, number, taskCard } from "./cards.js";
import { CardList } from "./lists.js";
import { returnTo, savedPlace, savePlace } from "./place.js";

const POLL_MS = 1000;
const PATIENCE_MS = 3000;
const NOTICE_MS = 6000;
const { timeZone: zone = "" } = Intl.DateTimeFormat().resolvedOptions();

const $ = (id) => document.getElementById(id);
const filters = $("filters");
const lists = {
  // On a narrow screen the queue lies above the catalogue, and must not push it out of sight.
  tasks: new CardList($("tasks"), matchMedia("(max-width: 60rem)").matches ? 5 : 20,
    (task) => taskCard(task, actions)),
  entries: new CardList($("entries"), 20, (entry) => entryCard(entry, actions)),
};
// What the reader has asked to see, to be drawn with the next answer.
const due = new Map();
const writing = new Set();
let page = { problems: [] };
let etag = "";
let reading, pollTimer, noticeTimer;

const chosen = () => new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
const parts = () => ({ tasks: page.queue, entries: page.catalogue });

// With `always` false, the server answers only if something has changed.
async function refresh(always = true) {
  clearTimeout(pollTimer);
  reading?.abort();
  const { signal } = (reading = new AbortController());
  if (always) etag = "";
  const wanted = { ...lists.tasks.query("tasks"), ...lists.entries.query("entries"), zone, etag };
  const late = setTimeout(drawTrouble, PATIENCE_MS, "The board is not answering. Is it suspended?");
  try {
    const answer = await call(`/api/collection?${chosen()}&${new URLSearchParams(wanted)}`, { signal });
    if (answer) draw(answer);
    drawTrouble();
    if (answer) await Promise.all(Object.keys(lists).map((name) => updateInPlace(name, signal)));
  } catch (error) {
    etag = "";
    if (!signal.aborted) drawTrouble(causeOf(error));
  }
  clearTimeout(late);
  if (!signal.aborted) pollTimer = setTimeout(refresh, POLL_MS, false);
}

async function call(path, options) {
  const response = await fetch(path, options);
  if (response.ok) return response.status === 204 ? null : response.json();
  const refusal = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(refusal.error);
}

const post = (path, body, signal) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal });

const causeOf = (error) =>
  (error instanceof TypeError ? "The board is not running. Start it with capscout board." : error.message);

// Returns a map from id to current card, whatever the filters. A removed row is not in it.
async function currentCards(name, ids, signal) {
  const cards = await post(`/api/${name}/cards`, { ids, zone }, signal);
  return new Map(cards.map((card) => [card.id, card]));
}

// A write is never given up, since a suspended server would still carry it out when it wakes.
async function write(path, body, done, then) {
  const act = JSON.stringify([path, body.id ?? body.text]);
  if (writing.has(act)) return;
  writing.add(act);
  const late = setTimeout(announce, PATIENCE_MS, "Not saved yet: waiting for the board.", true);
  const failure = await post(path, body).then(() => null, causeOf);
  clearTimeout(late);
  announce(failure ? `Not saved: ${failure}` : done());
  await then(!failure);
  writing.delete(act);
  refresh();
}

// Shows a card as it is now, after the reader's own write or after the refusal of one.
async function redraw(name, id) {
  const card = await currentCards(name, [id]).then((cards) => cards.get(id), () => null);
  const node = card && lists[name].redraw(card);
  if (node && name === "entries" && filters.elements.adopted.value === (card.adopted ? "no" : "yes")) {
    node.dataset.left = true;
  }
}

function remove(name, { id, version }, text) {
  write(`/api/${name}/remove`, { id, version }, () => text, (saved) =>
    (saved ? lists[name].strike(id, text, () => putBack(name, { id, version })) : redraw(name, id)));
}

function putBack(name, { id, version }) {
  write(`/api/${name}/put-back`, { id, version }, () => "Put back.", (saved) => {
    if (saved && !lists[name].find(id)) due.set(name, show);
    return redraw(name, id);
  });
}

function dismiss(task) {
  const title = `“${task.text.slice(0, 60)}”`;
  const go = () => remove("tasks", task, `Dismissed ${title}.`);
  if (task.status !== "taken") return go();
  const holder = task.holder ? `The agent ${task.holder.slice(0, 60)}` : "An agent";
  $("warning-text").replaceChildren(el("span", {},
    `${holder} is working on ${title}. Dismissing it does not stop the agent, which then cannot finish it.`));
  $("warning").returnValue = "";
  $("warning").onclose = () => $("warning").returnValue && go();
  $("warning").showModal();
}

const actions = {
  decide: ({ id, version, name }, adopted) =>
    write("/api/adoptions", { id, version, adopted },
      () => (adopted ? `Adopted ${name}. Nothing was installed.` : `${name} is no longer adopted.`),
      () => redraw("entries", id)),
  dismiss,
  forget: (entry) => remove("entries", entry, `Forgot ${entry.name} and its hearings.`),
  copy: (command) =>
    navigator.clipboard.writeText(command.textContent).then(
      () => announce("Copied."),
      () => getSelection().selectAllChildren(command)),
};

function announce(message, lasting = false) {
  $("notice").replaceChildren(el("span", {}, message));
  clearTimeout(noticeTimer);
  if (!lasting) noticeTimer = setTimeout(() => $("notice").replaceChildren(), NOTICE_MS);
}

// Screen readers speak a status again whenever it is set.
function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

function drawTrouble(silence) {
  const unreadable = page.queue === null || page.catalogue === null;
  $("live").dataset.live = !silence && !unreadable;
  const status = unreadable ? "Store unavailable" : "Live";
  setText("live", silence ? "Not connected" : status);
  const problems = [silence, ...page.problems].filter(Boolean);
  $("trouble").hidden = !problems.length;
  setText("first-problem", problems.length > 1 ? `${problems.length} problems: ${problems[0]}` : problems[0] ?? "");
  setText("problems", problems.join("\n\n"));
}

function draw(answer) {
  page = answer;
  etag = page.etag;
  const { total, kept, adopted, matching, findsOf } = page.catalogue ?? {};
  const counts = Object.entries(page.queue?.counts ?? {});
  setText("queue-counts", counts.map(([status, count]) => `${number(count)} ${status}`).join(" · "));
  setText("totals", total ? `${number(total)} judged · ${number(kept)} kept · ${number(adopted)} adopted` : "");
  setText("finds-of", findsOf ?? "a task that has left the queue");

  // Nothing lies below the catalogue, so an empty one may fill by itself.
  if (!lists.entries.nodes.length && !due.has("entries")) due.set("entries", show);
  drawList("tasks", "No tasks yet.");
  drawList("entries", total
    ? "No entry passes these filters."
    : "Nothing has been judged yet. Ask for something, and what survives a hearing will appear here.");
  setText("shown", total ? `Showing ${number(lists.entries.standing.length)} of ${number(matching)}` : "");
  drawRemovals();
  drawNews();
}

// Brings changed cards up to date as far as that moves nothing.
async function updateInPlace(name, signal) {
  const [list, part] = [lists[name], parts()[name]];
  const nodes = part ? list.possiblyOutdated(part) : [];
  if (!nodes.length) return;
  const cards = await currentCards(name, nodes.map((node) => node.dataset.id), signal);
  for (const node of nodes.filter((each) => each.isConnected)) {
    const [old, card] = [list.cardOf.get(node), cards.get(node.dataset.id)];
    if (name === "entries") markOutdated(node, old, card);
    else if (!card) list.redrawInPlace({ ...old, status: "removed" });
    else if (!list.redrawInPlace(card)) list.redrawInPlace({ ...card, note: old.note, text: old.text });
  }
  drawNews();
}

// An entry is flagged and not redrawn, or a click could adopt a hearing that nobody has read.
function markOutdated(node, old, card) {
  if (card?.version === old.version && !node.hasAttribute("data-outdated")) return;
  node.querySelector(".flag")?.remove();
  if (!node.toggleAttribute("data-outdated", card?.version !== old.version)) return;
  const [tone, change] = describeChange(old, card);
  node.append(flag(tone, `Out of date: ${change}`));
}

// Returns the flag's tone and text for an entry that has changed. `card` is missing if it was removed.
function describeChange(old, card) {
  if (!card) return ["no", "it was forgotten"];
  if (card.keep === "no" && old.keep !== "no") return ["no", "a later hearing refused it"];
  if (card.rating !== old.rating) return ["pending", `now ${card.rating}`];
  if (card.adopted !== old.adopted) return ["pending", card.adopted ? "now adopted" : "no longer adopted"];
  return ["pending", "it has changed"];
}

function drawRemovals() {
  const key = JSON.stringify(page.removed);
  if ($("removals").dataset.key === key) return;
  $("removals").dataset.key = key;
  $("removed").hidden = !page.removed.length;
  $("removed").open &&= page.removed.length > 0;
  setText("removed-count", `Undo removals (${number(page.removed.length)})`);
  $("removals").replaceChildren(...page.removed.map((removal) => el("li", {},
    el("span", { dir: "auto" }, removal.list === "tasks" ? `Dismissed “${removal.title}”` : `Forgot ${removal.title}`),
    button("", "Undo", () => putBack(removal.list, removal)))));
}

const show = (list, part) => list.show(part);

function drawList(name, whenEmpty) {
  const [list, part, drawing] = [lists[name], parts()[name], due.get(name)];
  if (!drawing) return;
  if (part) {
    due.delete(name);
    drawing(list, part);
  }
  $(`more-${name}`).hidden = !list.rest;
  $(`no-${name}`).hidden = list.nodes.length > 0;
  setText(`no-${name}`, part ? whenEmpty : "It cannot be read; see the message above.");
}

const newsOf = (name) => (parts()[name] ? lists[name].news(parts()[name]) : { arrived: 0 });

function drawNews() {
  const [entries, tasks] = [newsOf("entries"), newsOf("tasks")];
  const counted = ({ arrived }, one, many) => arrived && `${number(arrived)} new ${arrived > 1 ? many : one}`;
  const news = [counted(entries, "entry", "entries"), counted(tasks, "task", "tasks")].filter(Boolean).join(" and ")
    || ((entries.changed || tasks.changed) && "changes");
  $("news").hidden = !news;
  setText("news", news ? `Show ${news}` : "");
}

$("news").addEventListener("click", () => {
  // The catalogue comes last, so the focus goes to a new entry if there is one.
  const anyArrived = Object.keys(lists).some((name) => newsOf(name).arrived);
  for (const name of Object.keys(lists)) {
    const { arrived, changed } = newsOf(name);
    if (!arrived && !changed) continue;
    due.set(name, (list, part) => {
      const first = list.show(part);
      if (first) first.focus();
      else if (!anyArrived) list.element.focus({ preventScroll: true });
    });
  }
  refresh();
});

for (const [name, list] of Object.entries(lists)) {
  $(`more-${name}`).addEventListener("click", () => {
    list.wanted = Math.max(list.wanted, list.standing.length) * 2;
    due.set(name, (_, part) => list.extend(part)?.focus());
    refresh();
  });
}

setUpAsking((question, done, then) => write("/api/tasks", question, done, (saved) => {
  if (saved) due.set("tasks", show);
  then(saved);
}));

function writeAddress() {
  history.replaceState(null, "", `?${chosen()}`.replace(/\?$/, "/"));
}

filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", () => {
  lists.entries.reopen();
  due.set("entries", (list, part) => list.show(part, { keepUndo: false }));
  writeAddress();
  refresh();
});

// The second click of a double click on Dismiss must not answer the warning.
$("warning").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
addEventListener("click", (event) => $("removed").contains(event.target) || ($("removed").open = false));
addEventListener("keydown", (event) => {
  if (event.key === "Escape") $("removed").open = false;
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  filters.elements.words.focus();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh(false));

for (const [name, value] of new URLSearchParams(location.search)) {
  const field = filters.elements.namedItem(name);
  if (field) field.value = value;
  if (field?.selectedIndex < 0) field.selectedIndex = 0;
}
writeAddress();
$("finds").hidden = !filters.elements.task.value;

const place = savedPlace();
for (const [name, list] of Object.entries(lists)) {
  list.wanted = place?.[name].wanted ?? list.step;
  list.opened = place?.[name].opened;
  due.set(name, show);
}
await refresh();
if (place) {
  returnTo(place, lists);
} else if (!$("finds").hidden) {
  $("finds").focus();
}
addEventListener("pagehide", () => savePlace(lists));
