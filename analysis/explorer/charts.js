// Charts, drawn by Vega-Lite. Their fields have fixed names, since Vega parses those.

const CHART_STYLE = {
  view: { stroke: null },
  axis: { gridColor: "#eee", labelFontSize: 11, titleFontSize: 12, titleFontWeight: "normal" },
  legend: { orient: "bottom", symbolOpacity: 1, labelLimit: 300, labelFontSize: 12 },
  title: { fontSize: 12, fontWeight: "normal" },
};

/** A place for a chart, which `drawCharts` fills once it is on the page. */
function chart(spec, className) {
  return Object.assign(element("div", { class: className, "data-filled": true }), { spec });
}

/** Those that are new or have changed. */
function drawCharts() {
  const places = [...document.querySelectorAll("[data-filled]")].filter((place) => place.spec);
  return Promise.all(places.map(async (place) => {
    const text = JSON.stringify(place.spec);
    if (place.drawn === text) return;
    place.drawn = text;
    // It is drawn aside, so that the page does not jump while it is missing.
    const drawing = await attempt("This chart", async () => {
      const aside = element("div");
      const options = { mode: "vega-lite", actions: false, renderer: "svg", config: CHART_STYLE };
      aside.view = (await vega()(aside, JSON.parse(text), options)).view;
      return aside;
    });
    if (place.drawn !== text) return;
    place.firstChild?.view?.finalize();
    place.replaceChildren(drawing);
  }));
}

/** Vega is large, and so is run only when a chart is first wanted. */
function vega() {
  if (!window.vegaEmbed) {
    document.head.append(element("script", {}, document.getElementById("vega").textContent));
  }
  return window.vegaEmbed;
}

/** An axis for these values. A flat line still gets a range, and so labels that tell its height. */
function heightAxis(values, title) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const room = high > low ? 0 : Math.abs(low) / 20 || 1;
  return {
    type: "quantitative",
    title,
    scale: { domain: [low - room, high + room], nice: true, zero: false },
    axis: { format: ".6~g", tickCount: 5 },
  };
}

/** A chart for each value that is logged. `curvesById` has pairs of a run's id and its curves. */
function curveCharts(curvesById, isWanted = () => true) {
  const points = curvesById.flatMap(([id, curves]) => curves.map((point) => ({ id, point })));
  const names = [...new Set(points.flatMap(({ point }) => Object.keys(point)))];
  return names.filter((name) => name !== "step" && isWanted(name)).map((name) => {
    const [label, scale] = Object.hasOwn(data.shares, name) ? [data.shares[name], 100] : [name, 1];
    const logged = points.filter(({ point }) => name in point);
    const values = logged
      .filter(({ point }) => Number.isFinite(point[name]))
      .map(({ id, point }) => ({ run: id, step: point.step, value: scale * point[name] }));
    const lost = logged.length - values.length;
    const spec = values.length > 0 && {
      width: 220,
      height: 130,
      data: { values },
      mark: { type: "line", point: true, tooltip: true },
      encoding: {
        x: { field: "step", type: "quantitative", title: "Step", axis: { tickMinStep: 1 } },
        y: { field: "value", ...heightAxis(values.map(({ value }) => value), null) },
        color: {
          field: "run",
          scale: { domain: curvesById.map(([id]) => id) },
          legend: curvesById.length > 1 ? { title: null, columns: 1 } : null,
        },
      },
    };
    return element("figure", {},
      element("figcaption", {}, label),
      spec && chart(spec, "curve"),
      lost > 0 && quiet(`Not finite at ${counted(lost, "point")}.`));
  });
}
