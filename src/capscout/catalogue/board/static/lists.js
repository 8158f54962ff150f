// A list of cards that holds still: it is rearranged only when the reader asks.
//
// A `part` is the server's answer for one list. Its `newIds` arrived after the list was last drawn.
// Its `aheadIds` are arrivals that sort further down than the list reaches, and so come last.

import { flag, removedCard } from "./cards.js";

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const idOf = (node) => node.dataset.id;
const controls = (node) => [node, ...node.querySelectorAll("summary, button, a")];

export class CardList {
  cardOf = new WeakMap();
  ahead = new Set(); // The `aheadIds` as they were when the list was last drawn or extended.
  rest = 0; // How many cards were left undrawn then.
  opened; // The server's time when the list was first drawn with these filters.
  drawn; // The server's time when it was last drawn.

  constructor(element, step, drawCard) {
    Object.assign(this, { element, step, drawCard, wanted: step });
  }

  get nodes() { return [...this.element.children]; }

  // The cards without those that the reader has just taken out of the selection.
  get standing() { return this.nodes.filter((node) => !node.dataset.left); }

  find(id) { return this.nodes.find((node) => idOf(node) === id); }

  // Returns the request's parameters for this list.
  query(name) {
    const times = { [`${name}_opened`]: this.opened, [`${name}_drawn`]: this.drawn };
    return { [name]: this.wanted, ...Object.fromEntries(Object.entries(times).filter(([, time]) => time)) };
  }

  // Starts over, for other filters.
  reopen() { Object.assign(this, { wanted: this.step, opened: undefined, drawn: undefined }); }

  // Returns a node for the card, which keeps the open details of the node that it replaces.
  make(card, old) {
    const node = this.drawCard(card);
    node.dataset.id = card.id;
    this.cardOf.set(node, card);
    if (old?.querySelector("details[open]")) node.querySelector("details")?.toggleAttribute("open");
    return node;
  }

  // Draws the whole selection, and returns the first new card, if any.
  show({ cards, matching, asOf, newIds, aheadIds }, { keepUndo = true } = {}) {
    const before = new Map(this.standing.map((node) => [idOf(node), node]));
    const nodes = cards.map((card) => {
      const old = before.get(card.id);
      const node = old && same(this.cardOf.get(old), card) && !old.querySelector(".flag") ? old : this.make(card, old);
      if (newIds.includes(card.id) && node.matches("article")) node.append(flag("taken", "New"));
      return node;
    });
    this.nodes.forEach((node, place) => {
      const isBack = () => cards.some((card) => card.id === idOf(node));
      if (keepUndo && node.matches(".removed") && !isBack()) nodes.splice(place, 0, node);
    });
    const focused = document.activeElement;
    this.element.replaceChildren(...nodes);
    focused.focus({ preventScroll: true });
    Object.assign(this, { rest: matching - cards.length, ahead: new Set(aheadIds), drawn: asOf });
    this.opened ??= asOf;
    return nodes.find((node) => newIds.includes(idOf(node)));
  }

  // Adds each card that the reader has not had yet, even one that now sorts above those drawn.
  extend({ cards, matching, newIds, aheadIds }) {
    const present = new Map(this.nodes.map((node) => [idOf(node), node]));
    let first, next = null;
    for (const card of cards.toReversed()) {
      if (present.has(card.id)) {
        if (this.ahead.has(card.id)) next = present.get(card.id);
      } else if (!newIds.includes(card.id)) {
        first = next = this.element.insertBefore(this.make(card), next);
      }
    }
    Object.assign(this, { rest: matching - cards.length, ahead: new Set(aheadIds) });
    return first ?? this.nodes.at(-1);
  }

  // Returns the drawn cards that differ from the answer's, are not in it, or were flagged before.
  possiblyOutdated({ cards }) {
    const current = new Map(cards.map((card) => [card.id, card]));
    return this.nodes.filter((node) => this.cardOf.has(node)
      && (node.hasAttribute("data-outdated") || !same(this.cardOf.get(node), current.get(idOf(node)))));
  }

  // Redraws a card only if it keeps its height, so that no other moves. Returns whether it did.
  redrawInPlace(card) {
    const old = this.find(card.id);
    if (same(this.cardOf.get(old), card)) return true;
    const [node, height, focused] = [this.make(card, old), old.offsetHeight, document.activeElement];
    const isFocused = old.contains(focused);
    old.replaceWith(node);
    const fits = node.offsetHeight === height;
    if (!fits) node.replaceWith(old);
    const twin = controls(fits ? node : old).find((control) => control.localName === focused.localName);
    if (isFocused) twin?.focus({ preventScroll: true });
    return fits;
  }

  // Returns what `show` would bring: how many cards have arrived, and whether anything else differs.
  news({ cards, asOf, arrived, newIds }) {
    const isFresh = asOf > this.drawn;
    const drawn = new Map(this.standing.map((node) => [idOf(node), this.cardOf.get(node)]));
    const expected = cards.filter((card) => !(isFresh && newIds.includes(card.id)));
    const firstMissing = expected.findIndex((card) => !drawn.has(card.id));
    const lastInReach = expected.findLastIndex((card) => drawn.has(card.id) && !this.ahead.has(card.id));
    const changed = !same(expected.filter((card) => drawn.has(card.id)), [...drawn.values()])
      || (firstMissing >= 0 && (firstMissing < lastInReach || !this.rest))
      || this.element.querySelector("[data-outdated]") !== null;
    return { arrived: isFresh ? arrived : 0, changed };
  }

  // The reader's own act changes one card. The focus leaves the button, or Enter would reverse it.
  replace(id, draw) {
    const old = this.find(id);
    if (!old) return null;
    const node = draw(old);
    const focused = old.contains(document.activeElement);
    old.replaceWith(node);
    if (focused) (node.querySelector(".copy") ?? node).focus({ preventScroll: true });
    return node;
  }

  redraw(card) { return this.replace(card.id, (old) => this.make(card, old)); }

  // Puts an Undo box of the same height in a card's place.
  strike(id, text, undo) {
    this.replace(id, (old) => {
      const node = removedCard(old.localName, text, undo);
      Object.assign(node.dataset, { id, left: true });
      node.style.height = `${old.getBoundingClientRect().height}px`;
      return node;
    });
  }
}
