// Any metric against any coordinate. `marks.py` has summarised the cells, which are only placed here.
// A cell is the number of its entry in `data.plot.cells`, and an axis is one of the coordinates.

const MOST_PANELS = 12;
const MOST_SPELLED_OUT = 3;
const LEAST_PANEL_WIDTH = 340;
const MOST_PANEL_WIDTH = 720;
const ROOM_FOR_AN_AXIS = 80;

const placesOn = (axis, cells) =>
  [...new Set(cells.map((cell) => axis.places[cell]))].filter((place) => place >= 0).sort(compare);

/** A part for each value of the axis. As in `coordinates.py`, a cell without one joins each part. */
function splitAlong(axis, cells) {
  const parts = placesOn(axis, cells).map((place) => ({
    label: axis.labels[place],
    number: axis.numbers[place],
    cells: cells.filter((cell) => [place, -1].includes(axis.places[cell])),
  }));
  return parts.length ? parts : [{ label: "–", number: null, cells }];
}

/** A panel for each combination of the other axes, so that no two cells share a mark. */
function panelsOf(cells, x, group) {
  const others = data.plot.axes.filter((axis) =>
    axis !== x && axis !== group && placesOn(axis, cells).length > 1);
  let panels = [{ values: [], cells }];
  for (const axis of others) {
    panels = panels.flatMap((panel) => splitAlong(axis, panel.cells).map(({ label, cells }) =>
      ({ values: [...panel.values, { axis, label }], cells })));
  }
  return panels;
}

/** Of many settings, it takes only those that the panel's runs were given. */
function notableValues({ values, cells }) {
  const isGiven = ({ name }) => cells.some((cell) => data.plot.cells[cell].given.includes(name));
  return values.filter(({ axis }) => values.length <= MOST_SPELLED_OUT || !axis.isOptional || isGiven(axis));
}

function wordsFor(values) {
  return values
    .filter(({ label }) => label !== "–")
    .map(({ axis, label }) => (axis.isSelfEvident ? label : `${axis.label} ${label}`));
}

/** Its notable values, and whatever else tells it from panels that have the same. */
function titleOfPanel(panel, panels) {
  const notable = notableValues(panel);
  const alike = panels.filter((one) => `${wordsFor(notableValues(one))}` === `${wordsFor(notable)}`);
  const tellsApart = ({ label }, index) => alike.some((one) => one.values[index].label !== label);
  return wordsFor(panel.values.filter((value, index) => notable.includes(value) || tellsApart(value, index)));
}

/** The axis of numbers that takes the fewest panels, if any saves some. */
function usualX(cells, group) {
  const numeric = data.plot.axes.filter((axis) => {
    const places = placesOn(axis, cells);
    return places.length > 1 && places.every((place) => axis.numbers[place] !== null);
  });
  const choices = [group, ...numeric].map((x) => ({ x, panels: panelsOf(cells, x, group).length }));
  return choices.sort((a, b) => a.panels - b.panels)[0].x;
}

function pointsOf(panel, x, group, marks) {
  return splitAlong(x, panel.cells).flatMap(({ label, number, cells }) => cells.map((cell) => {
    const { isCeiling, colour } = data.plot.cells[cell];
    const { mean, std, seeds, text, isHollow } = marks[cell];
    const name = group === x ? label : group.labels[group.places[cell]] ?? "–";
    const line = isCeiling && !name.includes(CEILING) ? `${name} ${CEILING}` : name;
    const [low, high] = [mean - (std ?? 0), mean + (std ?? 0)];
    const rank = group.places[cell];
    return { label, number, line, rank, colour, mean, low, high, seeds, text, isHollow };
  }));
}

function widthAxis(points, x) {
  if (points.some(({ number }) => number === null)) {
    const sort = [...x.labels, "–"];
    return { field: "label", type: "nominal", title: x.label, sort, axis: { labelAngle: -30 } };
  }
  const labels = Object.fromEntries(points.map(({ number, label }) => [number, label]));
  const values = Object.keys(labels).map(Number).sort(compare);
  const type = values[0] > 0 && values.at(-1) > 10 * values[0] ? "log" : "linear";
  const labelExpr = `${JSON.stringify(values.map((value) => labels[value]))}`
    + `[indexof(${JSON.stringify(values)}, datum.value)]`;
  return {
    field: "number",
    type: "quantitative",
    title: x.label,
    scale: { type, domain: [values[0], values.at(-1)], nice: false, padding: 20 },
    axis: { values, labelExpr, labelOverlap: "greedy" },
  };
}

/** A method has the colour that it has in the figures. */
function colours(points, group) {
  const lines = new Map(points.toSorted((a, b) => a.rank - b.rank).map((one) => [one.line, one.colour]));
  const areMethods = group.name === "method" && new Set(lines.values()).size === lines.size;
  const scheme = lines.size > 10 ? "tableau20" : "tableau10";
  return { domain: [...lines.keys()], ...(areMethods ? { range: [...lines.values()] } : { scheme }) };
}

function plotSpec(panels, metric, x, group) {
  const isDrawn = ({ mean }) => mean !== null;
  const every = panels.flatMap(({ points }) => points).filter(isDrawn);
  const room = document.getElementById("explorer").clientWidth;
  const across = Math.max(1, Math.min(panels.length, Math.floor(room / LEAST_PANEL_WIDTH)));
  const width = Math.min(MOST_PANEL_WIDTH, Math.floor(room / across) - ROOM_FOR_AN_AXIS);
  const scale = colours(every, group);
  const legend = { title: group.label, orient: "top", columns: Math.max(1, Math.floor(room / 220)) };
  const tooltip = [
    { field: "line", title: group.label },
    { field: "text", title: metric.label },
    { field: "seeds", title: "Seeds" },
  ];

  const panelSpec = ({ words, points }) => {
    const values = points.filter(isDrawn);
    const along = widthAxis(values, x);
    const areNames = along.type === "nominal";
    const y = heightAxis(values.flatMap(({ low, high }) => [low, high]), metric.label);
    const means = { y: { field: "mean", ...y } };
    return {
      title: { text: words, limit: width + ROOM_FOR_AN_AXIS / 2 },
      width,
      height: Math.max(200, width / 2),
      data: { values },
      encoding: {
        x: along,
        color: { field: "line", type: "nominal", scale, legend },
        ...(areNames && x !== group ? { xOffset: { field: "line", sort: scale.domain } } : {}),
      },
      layer: [
        { mark: "rule", encoding: { y: { field: "low", ...y }, y2: { field: "high" } } },
        !areNames && { mark: "line", encoding: means }, // Nothing lies between two names.
        { mark: { type: "circle", size: 80, opacity: 1 }, encoding: { ...means, tooltip } },
        values.some(({ isHollow }) => isHollow) && {
          transform: [{ filter: "datum.isHollow" }],
          mark: { type: "circle", size: 36, opacity: 1 },
          encoding: { ...means, tooltip, color: { value: "white" } },
        },
      ].filter(Boolean),
    };
  };
  const concat = panels.filter(({ points }) => points.some(isDrawn)).map(panelSpec);
  return concat.length > 0 && { columns: across, concat };
}

function plotNumbers(panels, metric, x, group) {
  const hasPanels = panels.length > 1;
  const row = (panel, along, line, ...rest) =>
    [...(hasPanels ? [panel] : []), ...(x === group ? [] : [along]), line, ...rest];
  const rows = panels.flatMap(({ words, points }) => points.map(({ label, line, text, seeds }) =>
    row(words.join(", "), label, line, text, seeds)));
  return table(row("Panel", x.label, group.label, metric.label, "Seeds"), rows, "numbers");
}

/** The one that the address names under `key`, if there is one. */
const named = (options, key) => options.find(({ name }) => name === state().get(key));

async function plotView() {
  const heading = element("h1", {}, "Plot");
  const trials = data.objectives.length > 0 && quiet("A search's trials are in the section of its sweep.");
  if (!data.plot?.metrics.length) return [heading, quiet("No run of a grid has finished yet."), trials];

  const { axes, metrics } = data.plot;
  const metric = named(metrics, "y") ?? metrics.find(({ name }) => name === "pu_accuracy") ?? metrics[0];
  const marks = await unpack(metric.marks);
  const { runs, controls } = filtered();
  const ids = new Set(runs.map((run) => valueOf("run_id", run)));
  const isKept = (id) => ids.has(id);
  const cells = [...marks.keys()].filter((cell) => marks[cell] && data.plot.cells[cell].runs.some(isKept));

  const rivals = axes.filter((axis) => ["method", "arm"].includes(axis.name)).reverse();
  const group = named(axes, "group")
    ?? rivals.find((axis) => placesOn(axis, cells).length > 1)
    ?? rivals[0];
  const x = named(axes, "x") ?? usualX(cells, group);
  const every = panelsOf(cells, x, group);
  const fullest = every.toSorted((a, b) => b.cells.length - a.cells.length).slice(0, MOST_PANELS);
  const panels = every
    .filter((panel) => fullest.includes(panel))
    .map((panel) => ({ words: titleOfPanel(panel, fullest), points: pointsOf(panel, x, group, marks) }));
  const spec = plotSpec(panels, metric, x, group);

  const options = (among) => among.map(({ name, label }) => [name, label]);
  const save = (format) => button(`Save as ${format.toUpperCase()}`, () =>
    saveChart(`${metric.name}-${x.name}`, document.querySelector(".chart"), format));
  const isCut = cells.some((cell) => !data.plot.cells[cell].runs.every(isKept));
  return [
    heading,
    controls,
    element("div", { id: "axes", class: "controls" },
      chooser("Metric", "y", options(metrics), metric.name),
      chooser("against", "x", options(axes), x.name),
      chooser("grouped by", "group", options(axes), group.name)),
    isCut && notice("The filter keeps only some seeds of a cell. Its mark still has all of them."),
    every.length > panels.length
      && notice(`These are the ${panels.length} fullest of ${every.length} panels. Filter to see the others.`),
    spec ? chart(spec, "chart scrolls") : quiet("None of these runs has this metric."),
    quiet("Marks are means over a cell's seeds, and bars are one standard deviation. ",
      "A hollow mark has failed seeds, or a weak oracle."),
    spec && element("div", { id: "actions", class: "controls" }, save("svg"), save("png")),
    cells.length > 0 && plotNumbers(panels, metric, x, group),
    cells.some((cell) => marks[cell].text.includes("†")) && quiet(WEAK_ORACLE_NOTE),
    trials,
  ];
}
