// The results, as `explorer/__init__.py` has written them. A run is the number of its row.

let data, columns, everyRun, runsById, unpacked, runsWithWeakOracle;

function readData() {
  data = JSON.parse(document.getElementById("data").textContent);
  columns = new Map(data.columns.map((column) => [column.name, column]));
  everyRun = [...(columns.get("run_id")?.places ?? []).keys()];
  runsById = new Map(everyRun.map((run) => [valueOf("run_id", run), run]));
  unpacked = new Map();
  runsWithWeakOracle = new Map((data.plot?.metrics ?? []).map(({ name, withWeakOracle }) =>
    [name, new Set(withWeakOracle.flatMap((cell) => data.plot.cells[cell].runs))]));
}

function valueOf(name, run) {
  const column = columns.get(name);
  const value = column?.distinct[column.places[run]] ?? null;
  return name === "status" && value === "running" && isSilent ? "interrupted" : value;
}

const ofKind = (kind) => data.columns.filter((column) => column.kind === kind);
const inState = (name) => everyRun.filter((run) => valueOf("status", run) === name);

function differsAmong(runs, name) {
  return runs.some((run) => valueOf(name, run) !== valueOf(name, runs[0]));
}

const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare;

function compare(a, b) {
  return typeof a === "number" && typeof b === "number" ? a - b : inNaturalOrder(a, b);
}

// As in `digits.py`: halves go away from zero, and the noise of floating point decides nothing.
const EXACT_DIGITS = 12;
const PLAIN = { useGrouping: false, signDisplay: "negative" };
const TWO_DECIMALS = new Intl.NumberFormat("en", {
  ...PLAIN, minimumFractionDigits: 2, maximumFractionDigits: 2,
});
const FOUR_DIGITS = new Intl.NumberFormat("en", { ...PLAIN, maximumSignificantDigits: 4 });

/** As its column shows it, which is also what a filter looks at. */
function textOf(name, run) {
  const value = valueOf(name, run);
  if (value === null) return "–";
  const { kind, scale } = columns.get(name);
  if (kind !== "metric") return String(value);
  const exact = (scale * value).toPrecision(EXACT_DIGITS);
  return scale === 100 ? TWO_DECIMALS.format(exact) : String(Number(FOUR_DIGITS.format(exact)));
}

const WEAK_ORACLE_NOTE = "† Measured by an oracle below 60%, so it decides nothing.";
const CEILING = "[hidden labels]";
const CEILING_NOTE = `${CEILING} marks runs that saw the labels of U. They are a ceiling, and no PU method.`;

function hasWeakOracle(name, run) {
  return valueOf(name, run) !== null && runsWithWeakOracle.get(name)?.has(valueOf("run_id", run));
}

const markedTextOf = (name, run) => textOf(name, run) + (hasWeakOracle(name, run) ? "†" : "");

function ceilingMark(run) {
  return valueOf("hidden_labels", run) && [" ", element("mark", { title: CEILING_NOTE }, CEILING)];
}

function titleOf(run) {
  const names = ["arm", "dataset", "method"].map((name) => valueOf(name, run)).filter(Boolean);
  return [...names, `seed ${valueOf("seed", run)}`].join(", ");
}

function unpack(packet) {
  if (!unpacked.has(packet)) {
    const bytes = Uint8Array.from(atob(packet), (character) => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(packet, new Response(stream).json());
  }
  return unpacked.get(packet);
}

async function detailsOf(run) {
  const { size, packets } = data.details;
  const details = (await unpack(packets[Math.floor(run / size)]))[run % size];
  if (details.trouble) throw new Error(details.trouble);
  return details;
}
