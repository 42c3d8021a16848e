// The table of runs.

const RUNS_ON_A_PAGE = 100;
// If more settings than this differ, one column says what each run changes.
const MOST_SETTING_COLUMNS = 4;
const PLACING = ["status", "step", "sweep", "arm", "dataset", "method", "positive_rate", "seed"];

function usualColumns(runs) {
  const apart = ["recipe", ...(isDataAmbiguous(runs) ? ["data"] : [])];
  const settings = ofKind("setting")
    .map(({ name }) => name)
    .filter((name) => ![...PLACING, "recipe", "data", "positive_count"].includes(name))
    .filter((name) => differsAmong(runs.filter((run) => valueOf(name, run) !== null), name));
  const isFixedByTheFilter = (name) => differsAmong(everyRun, name) && !differsAmong(runs, name);
  const names = [
    ...PLACING.filter((name) => ["status", "method"].includes(name) || !isFixedByTheFilter(name)),
    ...apart.filter((name) => differsAmong(runs, name)),
    ...new Set([...data.objectives, "pu_accuracy", "generator_label_accuracy"]),
    ...(settings.length > MOST_SETTING_COLUMNS ? ["changes"] : settings),
    "warning",
  ];
  // The reason of a failure is the first thing to know of it.
  names.splice(runs.every((run) => valueOf("error", run)) ? 1 : names.length, 0, "error");
  return names.filter((name) => !runs.length || runs.some((run) => valueOf(name, run) !== null));
}

/** Whether one data set's name stands for different data among these runs. */
function isDataAmbiguous(runs) {
  const ended = runs.filter((run) => valueOf("data", run) !== null);
  const byName = Map.groupBy(ended, (run) => valueOf("dataset", run));
  return [...byName.values()].some((alike) => differsAmong(alike, "data"));
}

function sorted(runs, sort) {
  const name = sort.replace(/^-/, "");
  const sign = sort === name ? 1 : -1;
  const order = (a, b) => (a === null) - (b === null) || sign * compare(a, b);
  if (!columns.has(name)) return runs;
  return runs.toSorted((a, b) => order(valueOf(name, a), valueOf(name, b)));
}

function columnChoices(names) {
  const box = (name) => {
    const toggled = names.includes(name) ? names.filter((one) => one !== name) : [...names, name];
    const onchange = () => go({ columns: JSON.stringify(toggled) });
    const input = element("input", { type: "checkbox", checked: names.includes(name), onchange });
    return element("label", {}, input, name);
  };
  return folded("choices", "Columns", [...columns.keys()].filter((name) => name !== "run_id").map(box));
}

function saveRuns(runs, names) {
  // The file has no filter beside it, so it also needs the columns that the filter has fixed.
  const saved = [...new Set(["run_id", ...usualColumns(everyRun), ...names, "hidden_labels"])];
  const row = (run) =>
    [...saved.map((name) => valueOf(name, run)), saved.filter((name) => hasWeakOracle(name, run)).join(" ")];
  saveTable("runs.csv", [[...saved, "by_weak_oracle"], ...runs.map(row)]);
}

function runsView() {
  const { runs: kept, controls } = filtered();
  const sort = state().get("sort") ?? "";
  const runs = sorted(kept, sort);
  const chosen = state().has("columns") ? JSON.parse(state().get("columns")) : usualColumns(runs);
  const names = chosen.filter((name) => columns.has(name));
  const lastPage = Math.max(0, Math.ceil(runs.length / RUNS_ON_A_PAGE) - 1);
  const page = Math.min(Number(state().get("page") ?? 0), lastPage);
  const shown = runs.slice(page * RUNS_ON_A_PAGE, (page + 1) * RUNS_ON_A_PAGE);

  const heading = (name) => {
    const href = address({ sort: sort === name ? `-${name}` : name, page: "" });
    const arrow = { [name]: " ↑", [`-${name}`]: " ↓" }[sort];
    return element("a", { href, title: name }, columns.get(name).label, arrow);
  };
  const cell = (name, run) => {
    const text = markedTextOf(name, run);
    const isProse = ["error", "warning"].includes(name) && valueOf(name, run) !== null;
    return element("td", { class: isProse && "prose", title: text }, text);
  };
  const row = (run) => [
    [linkToRun(valueOf("run_id", run)), ceilingMark(run)],
    ...names.map((name) => cell(name, run)),
  ];
  const turn = (text, to) => link(address({ page: String(to) }), text);
  return [
    element("h1", {}, "Runs"),
    controls,
    columnChoices(names),
    table(["Run", ...names.map(heading)], shown.map(row), "runs"),
    element("div", { id: "actions", class: "controls" },
      page > 0 && turn("Previous", page - 1),
      (page + 1) * RUNS_ON_A_PAGE < runs.length && turn("Next", page + 1),
      link(address({ view: "plot" }), "Plot these runs"),
      button("Save as CSV", () => saveRuns(runs, names))),
    shown.some(ceilingMark) && quiet(CEILING_NOTE),
    shown.some((run) => names.some((name) => hasWeakOracle(name, run))) && quiet(WEAK_ORACLE_NOTE),
  ];
}
