// Makes elements, and brings those on the page up to date. Users' text only ever becomes text nodes.

/** Children may be nested lists, and `false` or `null` for one that is left out. */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else if (value !== false) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return made;
}

const quiet = (...children) => element("p", { class: "quiet" }, children);
const notice = (...children) => element("p", { class: "notice" }, children);
const link = (href, ...children) => element("a", { href }, children);
const button = (text, onclick) => element("button", { onclick }, text);
const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

function folded(id, summary, ...children) {
  return element("details", { id }, element("summary", {}, summary), children);
}

function table(headings, rows, className = "") {
  const row = (tag, cells) =>
    element("tr", {}, cells.map((cell) => (cell?.tagName === "TD" ? cell : element(tag, {}, cell))));
  const body = rows.map((cells) => row("td", cells));
  const whole = element("table", { class: className }, row("th", headings), body);
  return element("div", { class: "scrolls" }, whole);
}

/** What `make` gives, or a notice in its place, so that one fault costs nothing else. */
async function attempt(what, make) {
  try {
    return await make();
  } catch (error) {
    console.error(error);
    return notice(`${what} cannot be shown: ${error.message}`);
  }
}

// The reader or the script sets these, and fresh content must not undo that.
const KEPT_ATTRIBUTES = ["open", "hidden", "aria-current"];
const HANDLERS = ["onclick", "oninput", "onchange"];

/** Changes only what differs, so that the focus, the scrolling and what is open all stay. */
function updateChildren(place, fresh) {
  const unused = [...place.childNodes];
  const pairs = [...fresh.childNodes].map((wanted) => {
    const index = unused.findIndex((one) => one.nodeName === wanted.nodeName && one.id === wanted.id);
    return [index < 0 ? null : unused.splice(index, 1)[0], wanted];
  });
  for (const node of unused) node.remove();
  let next = place.firstChild;
  for (const [present, wanted] of pairs) {
    if (present) updateNode(present, wanted);
    if (present && present === next) next = next.nextSibling;
    else place.insertBefore(present ?? wanted, next);
  }
}

function updateNode(present, wanted) {
  if (present.nodeType !== Node.ELEMENT_NODE) {
    if (present.data !== wanted.data) present.data = wanted.data;
    return;
  }
  for (const name of new Set([...present.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (KEPT_ATTRIBUTES.includes(name) || value === present.getAttribute(name)) continue;
    if (value === null) present.removeAttribute(name);
    else present.setAttribute(name, value);
  }
  for (const name of HANDLERS) present[name] = wanted[name];
  const { value, checked } = wanted;
  present.spec = wanted.spec;
  if (!wanted.hasAttribute("data-filled")) updateChildren(present, wanted);
  if (present.matches("input, select") && present.value !== value) present.value = value;
  if (present.matches("input")) present.checked = checked;
}

const fill = (place, children) => updateChildren(place, element("div", {}, children));
