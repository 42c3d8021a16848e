// One run, perhaps beside another.

const MOST_SIMILAR_RUNS = 40;

function factText(value) {
  if (value === undefined) return "–";
  return typeof value === "string" ? value : JSON.stringify(value);
}

function stateLine(run, details) {
  const step = valueOf("step", run);
  const reached = step !== null && ` at step ${step}${details.steps ? ` of ${details.steps}` : ""}`;
  return [valueOf("status", run), reached];
}

function samplesOf(run, details) {
  if (details.samples) {
    const alt = "Its samples are in the folder samples/, which is not beside this page.";
    return element("img", { class: "samples", src: details.samples, alt });
  }
  if (valueOf("status", run) !== "done") return quiet("It has no samples so far.");
  return quiet(details.confusion
    ? "Its samples are not in the results folder."
    : "It has no samples, because its method trains no generator.");
}

function matrix(title, rows, classes) {
  if (!rows) return null;
  const cell = (share) => {
    const style = `background: rgb(11 92 173 / ${share}); color: ${share > 0.55 ? "white" : "inherit"}`;
    return element("td", { style }, share === null ? "–" : Math.round(100 * share));
  };
  const body = rows.map((row, number) => [classes[number], ...row.map(cell)]);
  return element("div", {},
    element("h2", {}, title),
    table(["", ...classes.slice(0, rows.length)], body, "matrix"));
}

function choiceOfAnother(run, otherId) {
  const settings = ofKind("setting");
  const distance = (one) => settings.filter(({ places }) => places[one] !== places[run]).length;
  const similar = everyRun
    .filter((one) => one !== run)
    .map((one) => ({ one, distance: distance(one) }))
    .sort((a, b) => a.distance - b.distance)
    .slice(0, MOST_SIMILAR_RUNS)
    .map(({ one }) => [valueOf("run_id", one), `${titleOf(one)} (${valueOf("run_id", one)})`]);
  const oninput = (event) => amend({ other: event.target.value });
  const input = element("input", { name: "other", value: otherId, placeholder: "its id", oninput });
  return element("div", { id: "another", class: "controls" },
    element("label", {}, "Beside the run", input),
    chooser("or a similar one", "other", [["", ""], ...similar], otherId));
}

function differences(ids, ours, theirs) {
  const names = Object.keys({ ...ours, ...theirs }).sort();
  const differing = names.filter((name) => factText(ours[name]) !== factText(theirs[name]));
  const inBoth = differing.filter((name) => name in ours && name in theirs);
  const inOne = differing.filter((name) => !inBoth.includes(name));
  const tableOf = (among) => table(
    ["", ...ids.map(linkToRun)],
    among.map((name) => [name, factText(ours[name]), factText(theirs[name])]));
  return [
    element("h2", {}, "What they differ in"),
    tableOf(inBoth),
    inOne.length > 0 && folded("in-one", "What only one of them has", tableOf(inOne)),
  ];
}

function metricsOf(runs) {
  const metrics = ofKind("metric").filter(({ name }) => runs.some((run) => valueOf(name, run) !== null));
  const rows = metrics.map(({ name, label }) => [label, ...runs.map((run) => markedTextOf(name, run))]);
  const headings = runs.map((run) => [valueOf("run_id", run), ceilingMark(run)]);
  return rows.length > 0 && [
    element("h2", {}, "Metrics"),
    table(["", ...headings], rows),
    metrics.some(({ name }) => runs.some((run) => hasWeakOracle(name, run))) && quiet(WEAK_ORACLE_NOTE),
  ];
}

async function runView() {
  const otherId = state().get("other") ?? "";
  const [run, other] = [state().get("id") ?? "", otherId].map((id) => runsById.get(id.trim()));
  if (run === undefined) return element("h1", {}, "No such run");
  const runs = other === undefined ? [run] : [run, other];
  const ids = runs.map((one) => valueOf("run_id", one));
  const both = await Promise.all(runs.map(detailsOf));
  const [details, theirs] = both;
  const settings = Object.keys(details.facts).sort().map((name) => [name, factText(details.facts[name])]);
  return [
    element("h1", {}, titleOf(run), ceilingMark(run)),
    element("p", { id: "state", class: "quiet" }, `${ids[0]}, `, stateLine(run, details)),
    ["error", "warning"].map((name) => valueOf(name, run) && notice(valueOf(name, run))),
    details.traceback && folded("traceback", "Traceback", element("pre", {}, details.traceback)),
    details.isTrial && quiet("It is a trial of a search, so its results on the test set are not shown."),
    element("p", {}, "To repeat it: ", element("code", { id: "command" }, details.command)),
    choiceOfAnother(run, otherId),
    otherId && !theirs && notice(`No run has the id ${otherId}.`),
    theirs && differences(ids, details.facts, theirs.facts),
    element("div", { id: "curves", class: "side-by-side" },
      await attempt("Its curves", () => curveCharts(both.map(({ curves }, index) => [ids[index], curves])))),
    element("div", { id: "pictures", class: "side-by-side" },
      element("div", {}, element("h2", {}, "Samples"), samplesOf(run, details)),
      matrix("Confusion on the test set (%)", details.testConfusion, details.classes),
      matrix("C (%)", details.confusion, details.classes)),
    metricsOf(runs),
    folded("settings", "All settings", table(["Setting", "Value"], settings)),
  ];
}
