// The Ask form. A task is kept in the tab's storage until the server says that it is queued.

import { button, el } from "./cards.js";
import { recall, remember } from "./place.js";

const box = document.getElementById("task");
const sending = new Set();

// Each is `{ text, since }`. With `since`, the server can tell that a second try is the same task.
const unconfirmed = () => recall("unconfirmed") ?? [];

// `send(question, done, then)` saves a task, announces `done()`, and tells `then` whether it was saved.
export function setUpAsking(send) {
  function ask(text) {
    let question = unconfirmed().find((each) => each.text === text);
    if (!question) {
      question = { text, since: new Date().toISOString() };
      remember("unconfirmed", [...unconfirmed(), question]);
    }
    sending.add(text);
    draw();
    const done = () => (box.value === text ? "Queued for an agent." : `Queued “${text.slice(0, 60)}”.`);
    send(question, done, (saved) => {
      sending.delete(text);
      if (saved && box.value === text) remember("draft", (box.value = ""));
      if (saved) discard(text);
      else draw();
    });
  }

  function discard(text) {
    remember("unconfirmed", unconfirmed().filter((each) => each.text !== text));
    draw();
  }

  // Lists the unconfirmed tasks that are no longer in the box.
  function draw() {
    const others = unconfirmed().filter(({ text }) => text !== box.value);
    document.getElementById("unsent").replaceChildren(...others.map(({ text }) =>
      el("li", { class: "caution" },
        el("p", { dir: "auto" }, `${sending.has(text) ? "Waiting to queue" : "Not queued:"} “${text.slice(0, 200)}”`),
        !sending.has(text) && el("div", { class: "row" },
          button("", "Try again", () => ask(text)), button("", "Discard", () => discard(text))))));
  }

  box.form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (box.value.trim()) ask(box.value);
  });
  box.addEventListener("input", () => {
    remember("draft", box.value);
    draw();
  });
  // Browsers empty a search box on Escape, with no undo.
  box.addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && event.preventDefault());
  box.value = recall("draft") ?? "";
  draw();
}
