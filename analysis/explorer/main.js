// Shows the view that the address names.

const VIEWS = new Map([["runs", runsView], ["plot", plotView], ["run", runView]]);
const SETTLED_MILLISECONDS = 150;

let showings = 0;
let lastPlace = null;
let scrollTimer = null;

/** The section or the verdict that the address names. */
const target = () => document.getElementById(`at-${state().get("at")}`);

function currentView() {
  const name = target()?.closest("[data-view]").dataset.view ?? state().get("view");
  return VIEWS.has(name) || document.getElementById(`view ${name}`) ? name : "Overview";
}

async function show() {
  const showing = ++showings;
  const view = currentView();
  const make = view === "Overview" ? progressView : VIEWS.get(view) ?? (() => []);
  const made = await attempt("This view", make);
  if (showing !== showings) return;

  for (const one of document.querySelectorAll("[data-view]")) one.hidden = one.dataset.view !== view;
  for (const one of document.querySelectorAll("nav a")) {
    one.toggleAttribute("aria-current", new URLSearchParams(one.hash.slice(1)).get("view") === view);
  }
  for (const row of document.querySelectorAll("tr[id]")) row.classList.toggle("named", row === target());
  document.body.classList.toggle("following", isFollowing());
  fill(document.getElementById("silence"), silenceNotice());
  fill(document.getElementById("progress"), view === "Overview" && made);
  fill(document.getElementById("explorer"), view !== "Overview" && made);
  await drawCharts();
}

/** Back returns to where the reader was. A new view starts at its top, or at what the address names. */
async function arrive() {
  clearTimeout(scrollTimer);
  const remembered = history.state?.scrollY;
  const place = [currentView(), state().get("id"), state().get("page")].join();
  const isNewPlace = place !== lastPlace;
  lastPlace = place;
  if (isNewPlace && remembered === undefined) scrollTo(0, 0);
  await show();
  if (remembered === undefined && !target()) return;
  await Promise.allSettled([...document.querySelectorAll("[data-view]:not([hidden]) img, .samples")]
    .map((image) => image.decode()));
  if (remembered === undefined) target()?.scrollIntoView();
  else scrollTo(0, remembered);
}

function start() {
  readData();
  history.scrollRestoration = "manual";
  addEventListener("hashchange", arrive);
  addEventListener("click", rememberScrolling, { capture: true });
  addEventListener("scroll", () => {
    clearTimeout(scrollTimer);
    scrollTimer = setTimeout(rememberScrolling, SETTLED_MILLISECONDS);
  });
  addEventListener("resize", () => currentView() === "plot" && show());
  listenForLife().then(arrive).then(follow);
}

if (parent !== self && location.search.startsWith(AS_NEWS)) sendContent();
else start();
