// What Reload and Back would lose: how much was shown, what was open, and the card being read.

export const recall = (key) => JSON.parse(sessionStorage.getItem(key));
export const remember = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));

const key = () => `place${location.search}`;
const top = (node) => node.getBoundingClientRect().top;

history.scrollRestoration = "manual";

export function savedPlace() {
  const [arrival] = performance.getEntriesByType("navigation");
  return arrival?.type === "navigate" ? null : recall(key());
}

export function savePlace(lists) {
  const place = { scrollY };
  for (const [name, list] of Object.entries(lists)) {
    const open = list.nodes.filter((node) => node.querySelector("details[open]"));
    place[name] = { wanted: list.wanted, opened: list.opened, open: open.map((node) => node.dataset.id) };
  }
  // By its id, since entries may arrive above it in the meantime.
  const read = lists.entries.standing.findLast((node) => top(node) < innerHeight / 2);
  if (read && scrollY) place.read = { id: read.dataset.id, top: top(read) };
  remember(key(), place);
}

export function returnTo(place, lists) {
  for (const [name, list] of Object.entries(lists)) {
    for (const id of place[name].open) list.find(id)?.querySelector("details")?.setAttribute("open", "");
  }
  const read = lists.entries.find(place.read?.id);
  scrollTo(0, read ? scrollY + top(read) - place.read.top : place.scrollY);
}
