// All of a view's state is in the address, so that a view can be shared.

const state = () => new URLSearchParams(location.hash.slice(1));

/** The address with these changes. An empty value drops its name. */
function address(changes, from = state()) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) from.set(name, value);
    else from.delete(name);
  }
  return `#${from}`;
}

const addressOf = (view) => address(view, new URLSearchParams());
const linkToRun = (id) => link(addressOf({ view: "run", id }), id);
const linkToRuns = (filter, text) => link(addressOf({ view: "runs", filter }), text);

function go(changes) {
  rememberScrolling();
  location.hash = address(changes);
}

/** For typing, which would otherwise leave an entry in the history for each letter. */
function amend(changes) {
  history.replaceState(history.state, "", address(changes));
  show();
}

function rememberScrolling() {
  history.replaceState({ scrollY }, "");
}

/** `options` are pairs of a value and its text. */
function chooser(label, name, options, chosen) {
  const choices = options.map(([value, text]) =>
    element("option", { value, selected: value === chosen }, text));
  const onchange = (event) => go({ [name]: event.target.value });
  return element("label", {}, label, element("select", { name, onchange }, choices));
}
