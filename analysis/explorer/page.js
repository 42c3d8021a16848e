// The views of the runs. All of a view's state is in the address. Users' text only ever becomes text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const columns = new Map(data.columns.map((column) => [column.name, column]));
const everyRun = [...(columns.get("run_id")?.places ?? []).keys()];
const PAGE = 100, RELOAD_MILLISECONDS = 20000, MOST_GROUPS = 20;

const state = () => new URLSearchParams(location.hash.slice(1));
const valueOf = (name, run) => columns.get(name)?.distinct[columns.get(name).places[run]] ?? null;
const varies = (column) => column.distinct.length + column.places.includes(-1) > 1;
const ofKind = (kind) => data.columns.filter((column) => column.kind === kind);
const inOrder = new Intl.Collator("en", { numeric: true }).compare;
const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : inOrder(a, b));

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child !== null && child !== false && child !== undefined));
  return made;
}

function address(changes, from = state()) {
  for (const [name, value] of Object.entries(changes)) value ? from.set(name, value) : from.delete(name);
  return `#${from}`;
}

const go = (changes) => { location.hash = address(changes); };
const linkToRun = (id) => element("a", { href: address({ view: "run", id }, new URLSearchParams()) }, id);

function shown(name, run) {
  const value = valueOf(name, run), column = columns.get(name);
  if (value === null) return "–";
  if (column.kind !== "metric") return String(value);
  return column.scale === 100 ? (100 * value).toFixed(2) : String(Number(value.toPrecision(4)));
}

function table(headings, rows, className = "") {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => (cell?.tagName === "TD" ? cell : element(tag, {}, cell))));
  const body = rows.map((cells) => row("td", cells));
  return element("div", { className: "scrolls" }, element("table", { className }, row("th", headings), body));
}

function chooser(label, key, options, chosen) {
  const choices = options.map(([value, text]) => element("option", { value, selected: value === chosen }, text));
  return element("label", {}, label, element("select", { name: key, onchange: (event) => go({ [key]: event.target.value }) }, choices));
}

// A filter is words such as `method=pu`, `pu_accuracy>90%`, `arm="Our loss"`, or any part of a value.
function filtered() {
  const terms = state().get("filter")?.match(/(?:[^\s"]|"[^"]*")+/g) ?? [], unknown = [];
  const tests = terms.map((term) => {
    const [, name, relation, typed] = term.replaceAll('"', "").match(/^(.+?)(!=|<=|>=|=|<|>)(.*)$/) ?? [];
    if (name !== undefined && !columns.has(name)) unknown.push(name);
    if (!columns.has(name)) {
      const part = term.replaceAll('"', "").toLowerCase(), texts = data.columns.filter(({ kind }) => kind !== "metric");
      const fits = texts.map(({ distinct }) => distinct.map((value) => String(value).toLowerCase().includes(part)));
      return (run) => texts.some(({ places }, number) => fits[number][places[run]]);
    }
    const number = typed.endsWith("%") ? Number(typed.slice(0, -1)) / 100 : Number(typed);
    const same = (value) => typeof value === "number" ? Math.abs(value - number) < 1e-12
      : [String(value), ...String(value).split("; ")].some((own) => own.toLowerCase() === typed.toLowerCase());
    const holds = { "=": same, "!=": (v) => !same(v), "<": (v) => v < number, ">": (v) => v > number, "<=": (v) => v <= number, ">=": (v) => v >= number }[relation];
    return (run) => (valueOf(name, run) === null ? relation === "!=" : holds(valueOf(name, run)));
  });
  const runs = everyRun.filter((run) => tests.every((test) => test(run)));
  const input = element("input", {
    type: "search", name: "filter", value: state().get("filter") ?? "", placeholder: "method=cni-cgan pu_accuracy>90%",
    onchange: (event) => go({ filter: event.target.value, page: "" }),
  });
  const count = `${runs.length.toLocaleString("en")} of ${everyRun.length.toLocaleString("en")} runs.`;
  const doubt = unknown.length ? ` No column is called ${unknown.join(", ")}.` : "";
  return [runs, element("div", { className: "controls" }, element("label", {}, "Filter", input), element("span", { id: "count", className: "quiet" }, count + doubt))];
}

function runsView() {
  const [runs, filter] = filtered(), sort = state().get("sort") ?? "", by = sort.replace(/^-/, "");
  const usual = ["status", "sweep", "arm", "dataset", "method", "positive_rate", "seed", "pu_accuracy", "generator_label_accuracy", "warning"];
  const differs = ({ places }) => runs.some((run) => places[run] !== places[runs[0]]);
  const more = ofKind("setting").filter((column) => !usual.includes(column.name) && differs(column));
  const byDefault = [...usual.slice(0, 7), ...(more.length > 4 ? [] : more.map(({ name }) => name)), ...usual.slice(7)];
  const names = (state().has("columns") ? JSON.parse(state().get("columns")) : byDefault).filter((name) => columns.has(name));
  if (columns.has(by)) {
    const order = (a, b) => (a === null) - (b === null) || (sort === by ? 1 : -1) * compare(a, b);
    runs.sort((a, b) => order(valueOf(by, a), valueOf(by, b)));
  }
  const boxes = data.columns.filter(({ name }) => name !== "run_id").map(({ name }) => element("label", {}, element("input", {
    type: "checkbox", checked: names.includes(name),
    onchange: () => go({ columns: JSON.stringify(names.includes(name) ? names.filter((own) => own !== name) : [...names, name]) }),
  }), name));
  const heading = (name) => element("a", { href: address({ sort: sort === name ? `-${name}` : name, page: "" }), title: name },
    columns.get(name).label, name === by && (sort === by ? " ↑" : " ↓"));
  const page = Number(state().get("page") ?? 0), here = runs.slice(page * PAGE, (page + 1) * PAGE);
  const turn = (text, to) => element("a", { href: address({ page: String(to) }) }, text);
  const isChoosing = document.querySelector(".choices")?.open ?? false;
  return [
    element("h1", {}, "Runs"), filter,
    element("details", { className: "choices", open: isChoosing }, element("summary", {}, "Columns"), boxes),
    table(["Run", ...names.map(heading)], here.map((run) => [linkToRun(valueOf("run_id", run)), ...names.map((name) => shown(name, run))]), "runs"),
    element("p", { className: "controls" }, page > 0 && turn("Previous", page - 1), (page + 1) * PAGE < runs.length && turn("Next", page + 1),
      element("a", { href: address({ view: "plot" }) }, "Plot these runs")),
  ];
}

// Vega is run only when a chart is first wanted. Fields have fixed names, since it parses them.
function chart(spec, className = "") {
  if (!window.vegaEmbed) document.head.append(element("script", { text: document.getElementById("vega").textContent }));
  const place = element("div", { className });
  const config = { view: { stroke: null }, axis: { gridColor: "#eee", labelFontSize: 11, titleFontSize: 12, titleFontWeight: "normal" }, legend: { orient: "bottom", symbolOpacity: 1, labelLimit: 300, columns: innerWidth < 760 ? 2 : 4 } };
  requestAnimationFrame(() => window.vegaEmbed(place, { ...spec, config }, { actions: false, renderer: "svg" }));
  return place;
}

function plotView() {
  const [runs, filter] = filtered(), settings = ofKind("setting"), metrics = ofKind("metric");
  if (!metrics.length) return [element("h1", {}, "Plot"), element("p", {}, "No run has ended yet.")];
  const chosen = (key, among, ...usual) => [state().get(key), ...usual].find((name) => among.some((column) => column.name === name)) ?? among[0].name;
  const varying = settings.filter(varies).map(({ name }) => name);
  const y = chosen("y", metrics, "pu_accuracy"), x = chosen("x", settings, ...["positive_rate", "arm", "method"].filter((name) => varying.includes(name)), "seed");
  const group = chosen("group", settings, "method"), scale = columns.get(y).scale;
  const drawn = runs.filter((run) => valueOf(y, run) !== null && valueOf(x, run) !== null);
  const labelOf = (run) => String(valueOf(group, run) ?? "–"), every = [...new Set(drawn.map(labelOf))].sort(compare), groups = every.slice(0, MOST_GROUPS);
  const values = drawn.map((run) => ({ x: valueOf(x, run), y: scale * valueOf(y, run), g: labelOf(run) })).filter(({ g }) => groups.includes(g));
  const xs = [...new Set(values.map((value) => value.x))].sort(compare), isNumber = xs.every((value) => typeof value === "number");
  const isWide = isNumber && xs[0] > 0 && xs.at(-1) > 10 * xs[0];
  const range = group === "method" ? { range: groups.map((method) => data.colours[method] ?? "#888") } : { scheme: groups.length > 10 ? "tableau20" : "tableau10" };
  const title = columns.get(y).label, spread = { y: { field: "y", aggregate: "min", title, scale: { zero: false } }, y2: { field: "y", aggregate: "max" } };
  const spec = {
    width: "container", height: 380, autosize: { type: "fit-x", contains: "padding" }, data: { values },
    encoding: {
      x: { field: "x", title: columns.get(x).label, ...(isNumber ? { type: "quantitative", scale: { type: isWide ? "log" : "linear", zero: false, nice: false, padding: 20 }, axis: xs.length < 12 ? { values: xs, format: "~g" } : {} } : { type: "nominal", axis: { labelAngle: -30 } }) },
      color: { field: "g", type: "nominal", title: columns.get(group).label, scale: { domain: groups, ...range } },
      ...(isNumber || x === group ? {} : { xOffset: { field: "g" } }),
    },
    layer: [
      { mark: isNumber ? { type: "area", opacity: 0.15 } : "rule", encoding: spread },
      { mark: isNumber ? { type: "line", point: true } : { type: "point", filled: true, size: 70, opacity: 1 },
        encoding: { y: { field: "y", aggregate: "mean", title }, tooltip: [{ field: "g", title: columns.get(group).label }, { field: "y", aggregate: "mean", title: "Mean", format: ".4~g" }, { aggregate: "count", title: "Runs" }] } },
    ],
  };
  // A band is meant to be the spread of seeds, so say what else is in it.
  const mixed = settings.filter(({ name, places }) => {
    const seen = new Map();
    return ![x, group, "seed", "sweep"].includes(name) && drawn.some((run) => {
      const key = `${valueOf(x, run)} ${labelOf(run)}`;
      return (seen.has(key) ? seen : seen.set(key, places[run])).get(key) !== places[run];
    });
  });
  const options = (among) => among.map(({ name, label }) => [name, label]);
  return [
    element("h1", {}, "Plot"), filter,
    element("div", { className: "controls" }, chooser("Metric", "y", options(metrics), y), chooser("against", "x", options(settings), x), chooser("grouped by", "group", options(settings), group)),
    mixed.length > 0 && element("p", { className: "notice" }, `These also vary within a mark: ${mixed.slice(0, 5).map(({ name }) => name).join(", ")}${mixed.length > 5 ? ", and more" : ""}. Filter on them to see the seeds alone.`),
    every.length > groups.length && element("p", { className: "notice" }, `Not drawn: ${every.slice(MOST_GROUPS).join("; ")}.`),
    chart(spec, "chart"), element("p", { className: "quiet" }, "Marks are means, and bands span all seeds."),
  ];
}

const packets = new Map();
async function detailsOf(run) {
  const number = Math.floor(run / data.inPacket);
  if (!packets.has(number)) {
    const bytes = Uint8Array.from(atob(data.packets[number]), (sign) => sign.charCodeAt(0));
    packets.set(number, new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return (await packets.get(number))[run % data.inPacket];
}

function curveCharts(named, only) {
  const names = [...new Set(named.flatMap(([, curves]) => curves.flatMap(Object.keys)))].filter((name) => name !== "step" && (!only || only.test(name)));
  return names.map((name) => chart({
    width: 220, height: 130, mark: { type: "line", point: true, tooltip: true },
    data: { values: named.flatMap(([g, curves]) => curves.filter((point) => name in point).map((point) => ({ x: point.step, y: point[name], g }))) },
    encoding: {
      x: { field: "x", type: "quantitative", title: "Step" }, y: { field: "y", type: "quantitative", title: name, scale: { zero: false } },
      color: { field: "g", type: "nominal", sort: null, legend: named.length > 1 && name === names[0] ? { title: null, columns: 1 } : null },
    },
  }));
}

function matrix(title, rows, classes) {
  const cell = (share) => element("td", { style: `background: rgb(11 92 173 / ${share}); color: ${share > 0.55 ? "white" : "inherit"}` }, (100 * share).toFixed(0));
  return rows && element("div", {}, element("h2", {}, title), table(["", ...classes.slice(0, rows.length)], rows.map((row, number) => [classes[number], ...row.map(cell)]), "matrix"));
}

const samplesOf = (details) => details.samples && element("img", {
  className: "samples", src: details.samples, alt: "Its samples are in the results folder, which is not beside this page.",
});
const runCalled = (id) => everyRun.find((run) => valueOf("run_id", run) === id?.trim());

async function runView() {
  const id = state().get("id"), run = runCalled(id), otherId = state().get("other"), other = runCalled(otherId);
  if (run === undefined) return [element("h1", {}, "No such run")];
  const own = await detailsOf(run), theirs = other === undefined ? null : await detailsOf(other), both = theirs ? [run, other] : [run];
  const text = (value) => (value === undefined ? "–" : typeof value === "string" ? value : JSON.stringify(value));
  const names = Object.keys({ ...own.facts, ...theirs?.facts }).sort();
  const differing = names.filter((name) => theirs && text(own.facts[name]) !== text(theirs.facts[name]));
  const inBoth = (name) => name in own.facts && name in theirs.facts;
  const differences = (among) => table(["", id, otherId], among.map((name) => [name, text(own.facts[name]), text(theirs.facts[name])]));
  const title = (one) => ["arm", "dataset", "method"].map((name) => valueOf(name, one)).filter(Boolean).join(", ") + `, seed ${valueOf("seed", one)}`;
  const distance = (one) => ofKind("setting").filter(({ places }) => places[one] !== places[run]).length;
  const near = everyRun.filter((one) => one !== run).map((one) => [distance(one), one]).sort((a, b) => a[0] - b[0]).slice(0, 40);
  const measured = ofKind("metric").filter(({ name }) => both.some((one) => valueOf(name, one) !== null));
  return [
    element("h1", {}, title(run)), element("p", { className: "quiet" }, `${id}, ${valueOf("status", run)}`),
    ["warning", "error"].map((name) => valueOf(name, run) && element("p", { className: "notice" }, valueOf(name, run))),
    element("p", {}, "To repeat it: ", element("code", { id: "command" }, own.command)),
    element("div", { className: "controls" }, element("label", {}, "Beside the run",
      element("input", { name: "other", value: otherId ?? "", placeholder: "its id", onchange: (event) => go({ other: event.target.value }) })),
      chooser("or a similar one", "other", [["", ""], ...near.map(([, one]) => [valueOf("run_id", one), `${title(one)} (${valueOf("run_id", one)})`])], otherId)),
    theirs && [element("h2", {}, "What they differ in"), differences(differing.filter(inBoth)),
      !differing.every(inBoth) && element("details", {}, element("summary", {}, "What only one of them has"), differences(differing.filter((name) => !inBoth(name))))],
    element("div", { className: "side-by-side" }, curveCharts([[id, own.curves], ...(theirs ? [[otherId, theirs.curves]] : [])])),
    element("div", { className: "side-by-side" }, own.samples && element("div", {}, element("h2", {}, "Samples"), samplesOf(own)),
      matrix("Confusion on the test set (%)", own.test_confusion, own.classes), matrix("C (%)", own.confusion, own.classes)),
    measured.length > 0 && [element("h2", {}, "Metrics"), table(["", ...both.map((one) => valueOf("run_id", one))], measured.map(({ name, label }) => [label, ...both.map((one) => shown(name, one))]))],
    element("details", {}, element("summary", {}, "All settings"), table(["", ""], Object.keys(own.facts).sort().map((name) => [name, text(own.facts[name])]))),
  ].flat();
}

async function runningNow() {
  return (await Promise.all(data.running.slice(0, MOST_GROUPS).map(async ({ id, title, step, steps, warning }) => {
    const run = runCalled(id), details = run === undefined ? { curves: [] } : await detailsOf(run);
    return [
      element("h2", {}, title), element("p", {}, run !== undefined && [linkToRun(id), " "], element("progress", { value: step, max: steps || 1 }), ` step ${step} of ${steps}`),
      warning && element("p", { className: "notice" }, warning),
      element("div", { className: "side-by-side" }, curveCharts([[id, details.curves]], /accuracy$/), samplesOf(details)),
    ];
  }))).flat();
}

const fill = (place, children) => place.replaceChildren(...children.flat().filter(Boolean));
let lastView;
async function show() {
  const view = state().get("view") ?? "Overview", make = new Map([["runs", runsView], ["plot", plotView], ["run", runView]]).get(view);
  for (const own of document.querySelectorAll("[data-view]")) own.hidden = own.dataset.view !== view;
  for (const link of document.querySelectorAll("nav a")) link.toggleAttribute("aria-current", new URLSearchParams(link.hash.slice(1)).get("view") === view);
  fill(document.getElementById("explorer"), make ? await make() : []);
  if (view === "Overview" && data.running.length) fill(document.getElementById("running"), await runningNow());
  if (lastView && view !== lastView) scrollTo(0, 0);
  lastView = view;
}

for (const button of document.querySelectorAll("[data-to]")) {
  button.onclick = () => button.closest("[data-view]").querySelectorAll("section")[button.dataset.to].scrollIntoView();
}
if ("live" in document.body.dataset) setInterval(() => document.activeElement.matches("input, select") || location.reload(), RELOAD_MILLISECONDS);
addEventListener("hashchange", show);
show();
