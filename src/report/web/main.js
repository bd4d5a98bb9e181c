// Draws the page, listens to the reader, and asks a live server for news.

const POLL_MS = 1000;
const THEMES = ["auto", "light", "dark"];

/** Of the picture that shows; "" on a page that stands still. */
let version = "";

function redraw() {
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  drawSummary();
  drawNodes();
  drawLists();
  drawDetail();
  if (focused && !focused.isConnected) byKey(focused.dataset.key)?.focus({ preventScroll: true });
}

/** @param {string} problem */
function showProblem(problem) {
  const text = problem && `This picture may be out of date: ${problem}`;
  if (byId("problem").textContent !== text) byId("problem").textContent = text;
  byId("problem").hidden = !problem;
  byId("clock").className = version && !problem ? "live" : "";
}

/** @param {Frame} frame */
function show(frame) {
  const at = new Date(frame.at);
  version = frame.version;
  byId("clock").textContent = version ? at.toLocaleTimeString() : at.toLocaleString();
  showProblem(frame.problem);
  if (!frame.picture) return;
  adopt(frame.picture);
  byId("source").textContent = byId("source").title = picture.source;
  document.title = `${picture.source} · tenon`;
  redraw();
}

async function poll() {
  try {
    if (!document.hidden) {
      const response = await fetch(`picture?${version}`, { signal: AbortSignal.timeout(30000) });
      if (response.ok) show(await response.json());
      else showProblem(await response.text());
    }
  } catch {
    showProblem("tenon view does not answer.");
  }
  setTimeout(poll, POLL_MS);
}

function search() {
  choices.terms = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  redraw();
}

/** @param {string} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = `Theme: ${theme}`;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const box = byId("search");
  if (event.key === "/" && event.target !== box && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    box.select();
    box.focus();
  } else if (event.key === "Escape" && choices.selected) {
    event.preventDefault();
    select("");
  } else if (event.key === "Escape" && box.value) {
    box.value = "";
    search();
  }
}

/** @param {MouseEvent} event */
function onMapClick(event) {
  const tile = /** @type {HTMLElement} */ (event.target).closest("[data-host]");
  if (tile) select(tile.getAttribute("data-host") ?? "");
}

function start() {
  byId("order").append(...Object.keys(ORDERS).map((name) => el("option", name)));
  byId("order").addEventListener("change", () => {
    choices.tables.delete("nodes");
    redraw();
  });
  byId("layout").addEventListener("change", redraw);
  byId("search").addEventListener("input", search);
  byId("map").addEventListener("click", onMapClick);
  byId("map").addEventListener("keydown", moveInMap);
  byId("map").addEventListener("focusin", moveTabStop);
  byId("theme").addEventListener("click", () => {
    const at = THEMES.indexOf(document.documentElement.dataset.theme ?? "");
    setTheme(THEMES[(at + 1) % THEMES.length]);
  });
  document.addEventListener("keydown", onKey);
  setTheme(THEMES[0]);
  show(JSON.parse(byId("frame").textContent ?? ""));
  if (version) poll();
}

start();
