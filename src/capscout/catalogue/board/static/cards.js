// Draws tasks and entries. Strings only ever become text nodes; the CSP refuses HTML from script.

// A direction override would make a stranger's text read as something other than it is.
const asWritten = (child) =>
  typeof child === "string" ? child.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd") : child;

export function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean).map(asWritten));
  return node;
}

export const number = (count) => count.toLocaleString("en");

const prose = (tag, kind, text) => text && el(tag, { class: `prose ${kind}`, dir: "auto" }, text);
const lines = (items) => (items.length > 1
  ? el("ul", {}, items.map((item) => el("li", {}, prose("p", "", item))))
  : prose("p", "", items[0]));
const pill = (tone, ...text) => el("span", { class: "pill", "data-tone": tone }, text);
const pair = (label, value) => el("div", {}, el("dt", {}, label), el("dd", {}, value));
const meta = (...parts) =>
  el("p", { class: "quiet meta" }, parts.map((part) => part && el("span", {}, `${part} `)));

// The second click of a double click would land on whatever has taken the button's place.
export const button = (kind, label, act) =>
  el("button", { type: "button", class: kind, click: (event) => event.detail < 2 && act() }, label);

export function taskCard(task, actions) {
  const long = task.text.length > 200 || task.text.split("\n").length > 4;
  const finds = `${number(task.finds)} ${task.finds > 1 ? "finds" : "find"}`;
  return el("li", { tabindex: -1 },
    el("div", { class: "top" }, prose("p", long ? "task long" : "task", task.text), pill(task.status, task.status)),
    long && el("details", {}, el("summary", {}, "Whole task")),
    // Even when all are 0, so that the card keeps its height as the work goes on.
    el("p", { class: "counts" },
      Object.entries(task.counts).map(([name, count]) => el("span", {}, el("b", {}, number(count)), ` ${name} `))),
    prose("p", "quiet", task.note),
    meta(task.by === "agent" ? "Asked by an agent" : "Asked by a person", task.asked),
    el("div", { class: "foot" },
      task.finds > 0 && el("a", { href: `/?${new URLSearchParams({ task: task.id })}` }, `Show ${finds}`),
      button("minor", "Dismiss", () => actions.dismiss(task))));
}

export const removedCard = (tag, text, undo) =>
  el(tag, { class: "removed", tabindex: -1 }, prose("p", "quiet", text), button("", "Undo", undo));

// Returns a label for a card's border.
export const flag = (tone, text) => el("p", { class: "pill flag", "data-tone": tone }, text);

export function entryCard(entry, actions) {
  const name = entry.link
    ? el("a", { href: entry.link, target: "_blank", rel: "noopener noreferrer" }, entry.name)
    : entry.name;
  const stars = entry.stars !== null && `★\u00a0${number(entry.stars)}`;
  return el("article", { class: "panel", "aria-label": entry.name, tabindex: -1 },
    el("div", {},
      el("div", { class: "top" }, el("h3", { dir: "auto" }, name), decision(entry, actions)),
      meta(entry.where, entry.kind, stars, entry.entered && `entered ${entry.entered}`)),
    prose("p", "description", entry.description),
    el("dl", { class: "axes" },
      pair("Worth keeping", pill(entry.keep, entry.keep)),
      pair("Runs here", pill(entry.runs, entry.runsText)),
      pair("Rating", entry.rating)),
    el("dl", { class: "facts" },
      pair("Verdict", prose("p", "", entry.verdict)),
      entry.taken.length > 0 && pair("Taken", lines(entry.taken))),
    adoption(entry, actions),
    el("div", { class: "end" }, hearing(entry), button("minor", "Forget", () => actions.forget(entry))));
}

function decision(entry, actions) {
  if (entry.keep === "no" && !entry.adopted) return null;
  return el("div", { class: "row" }, entry.adopted
    ? [pill("yes", "Adopted"), button("", "Undo", () => actions.decide(entry, false))]
    : button("primary", "Adopt", () => actions.decide(entry, true)));
}

function adoption(entry, actions) {
  if (entry.adoptedAs) {
    return el("div", { class: "caution top" },
      prose("p", "", `Adopted as ${entry.adoptedAs}. It has been judged at another pin since, which is not adopted.`),
      button("", "Undo", () => actions.decide(entry, false)));
  }
  if (!entry.adopted) return null;
  if (!entry.install) {
    const why = entry.keep === "no" ? "its hearing refused it" : "the entry does not say where it is";
    return el("p", { class: "caution" }, `There is no install command: ${why}.`);
  }
  const command = el("code", {}, entry.install);
  return el("div", { class: "install" },
    el("div", { class: "top" }, command, button("copy", "Copy", () => actions.copy(command))),
    el("p", { class: "quiet" }, entry.adoptedOn && `Adopted on ${entry.adoptedOn}. `, entry.pinned
      ? "Adopting installs nothing: this command shows its plan and asks first."
      : "No pin was judged, so this command inspects the latest state and asks first."));
}

function hearing(entry) {
  const side = (title, said) =>
    el("div", {}, el("h4", {}, title), prose("p", said ? "" : "quiet", said || "Not recorded."));
  return el("details", {},
    el("summary", {}, entry.judged ? `Hearing of ${entry.judged}` : "Hearing"),
    el("div", { class: "sides" }, side("Prosecutor", entry.prosecutor), side("Defence", entry.defence)),
    el("dl", { class: "facts" }, entry.record.map(([label, items]) => pair(label, lines(items)))));
}
