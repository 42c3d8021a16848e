// A filter is conditions such as `method=pu,no-gan` and `pu_accuracy > 90`, or any part of a value.

const NAME = String.raw`[^\s=!<>,"]+`;
const RELATION = "!=|<=|>=|==|=|<|>";
// Quotes and brackets hold a value together. A word that starts the next condition is no value.
const VALUE = String.raw`"[^"]*"|\[.*?\]+|(?!${NAME}\s*(?:${RELATION}))[^\s,"]+(?: %)?`;
const VALUES = String.raw`(?:${VALUE})(?:\s*,\s*(?:${VALUE}))*`;
const TERM = new RegExp(String.raw`(${NAME})\s*(${RELATION})\s*(${VALUES})?|"[^"]*"|[^\s,]+`, "g");
const COMPARISONS = {
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
};
const MOST_SUGGESTED = 8;

class NotUnderstood extends Error {}

const unquoted = (text) => text.replace(/^"(.*)"$/, "$1");
const plain = (text) => text.toLowerCase().replace(/\s/g, "").replaceAll("_", "-");
const listed = (words) => words.slice(0, MOST_SUGGESTED).join(", ") + (words[MOST_SUGGESTED] ? ", …" : "");

function columnCalled(typed) {
  const spells = ({ name, label }) => [name, label].some((one) => plain(one) === plain(typed));
  const column = columns.get(typed) ?? data.columns.find(spells);
  if (column) return column;
  const alike = [...columns.keys()].filter((name) => plain(name).includes(plain(typed)));
  const hint = alike.length ? ` Did you mean ${listed(alike)}?` : " Their names are under Columns.";
  throw new NotUnderstood(`No column is called ${typed}.${hint}`);
}

/** In the unit that the column shows. */
function numberFor(column, typed) {
  const digits = typed.replace(/\s*%$/, "");
  if (!digits || !Number.isFinite(Number(digits))) {
    throw new NotUnderstood(`${column.name} holds numbers, and ${typed} is none.`);
  }
  const scale = typed.endsWith("%") ? column.scale / 100 : 1;
  return Number((scale * Number(digits)).toPrecision(EXACT_DIGITS));
}

function testOfNumbers(column, relation, values, remarks) {
  const numbers = values.map((typed) => numberFor(column, typed));
  if (column.scale === 100 && numbers[0] > 0 && numbers[0] < 1 && !values[0].endsWith("%")) {
    remarks.push(`${column.name} is shown in percent, so ${values[0]} means ${values[0]}%.`);
  }
  const holds = COMPARISONS[relation] ?? ((shown) => numbers.includes(shown));
  return (run) => holds(Number(textOf(column.name, run)), numbers[0]);
}

function testOfTexts({ name }, values, remarks) {
  // A run may belong to several sweeps, and a file also goes by its name.
  const spellings = (text) => [text, ...text.split("; "), text.split("/").at(-1)].map(plain);
  const texts = [...new Set(everyRun.map((run) => textOf(name, run)))];
  const wanted = new Set();
  for (const typed of values) {
    const found = texts.filter((text) => spellings(text).includes(plain(typed)));
    for (const text of found) wanted.add(text);
    if (!found.length) remarks.push(`No run has ${name}=${typed}. There are: ${listed(texts)}.`);
  }
  return (run) => wanted.has(textOf(name, run));
}

function testOfWord(word, remarks) {
  const names = data.columns.filter(({ kind }) => kind !== "metric").map(({ name }) => name);
  const test = (run) => names.some((name) => textOf(name, run).toLowerCase().includes(word.toLowerCase()));
  if (!everyRun.some(test)) {
    remarks.push(`No run has “${word}” in any column. A condition reads like method=pu.`);
  }
  return test;
}

function testOf([term, name, relation, typed], remarks) {
  if (/^(and|&&?)$/i.test(term)) return () => true;
  if (/^(or|not|\|\|?)$/i.test(term)) {
    throw new NotUnderstood("All conditions must hold. Write method=a,b for either, and != for neither.");
  }
  if (!name) return testOfWord(unquoted(term), remarks);
  const column = columnCalled(name);
  if (!typed) throw new NotUnderstood(`${term.trim()} lacks a value.`);
  const values = typed.match(new RegExp(VALUE, "g")).map(unquoted);
  const hasNumbers = column.distinct.some((value) => typeof value === "number");
  if (relation in COMPARISONS) {
    if (!hasNumbers) throw new NotUnderstood(`${column.name} holds no numbers, so it takes = or !=.`);
    if (values.length > 1) throw new NotUnderstood(`${term} takes one number, such as 90.5.`);
    return testOfNumbers(column, relation, values, remarks);
  }
  const hasTexts = column.distinct.some((value) => typeof value === "string");
  const equals = hasNumbers && !hasTexts
    ? testOfNumbers(column, relation, values, remarks)
    : testOfTexts(column, values, remarks);
  return relation === "!=" ? (run) => !equals(run) : equals;
}

/** The runs that the address's filter keeps, and its controls. One that is not understood keeps none. */
function filtered() {
  const value = state().get("filter") ?? "";
  const remarks = [];
  let runs = [];
  try {
    const tests = [...value.matchAll(TERM)].map((term) => testOf(term, remarks));
    runs = everyRun.filter((run) => tests.every((test) => test(run)));
  } catch (error) {
    if (!(error instanceof NotUnderstood)) throw error;
    remarks.push(`This filter is not understood. ${error.message}`);
  }
  const input = element("input", {
    type: "search",
    name: "filter",
    value,
    placeholder: "method=cni-cgan pu_accuracy>90",
    oninput: (event) => amend({ filter: event.target.value, page: "" }),
  });
  const count = `${runs.length.toLocaleString("en")} of ${counted(everyRun.length, "run")}.`;
  const controls = element("div", { id: "filter" },
    element("div", { class: "controls" },
      element("label", {}, "Filter", input),
      element("span", { id: "count", class: "quiet" }, count)),
    remarks.map((remark) => notice(remark)));
  return { runs, controls };
}
