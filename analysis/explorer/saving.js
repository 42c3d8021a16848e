// Saves what is on the page as a file.

function download(name, href) {
  element("a", { href, download: name }).click();
}

function saveTable(name, rows) {
  const field = (value) => {
    if (typeof value !== "string") return value ?? "";
    // A spreadsheet would run a text that starts like a formula.
    const inert = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
    return `"${inert.replaceAll('"', '""')}"`;
  };
  const lines = rows.map((row) => `${row.map(field).join(",")}\n`);
  download(name, URL.createObjectURL(new Blob(lines, { type: "text/csv" })));
}

/** `format` is svg or png. */
async function saveChart(name, place, format) {
  const scale = format === "png" ? 3 : 1;
  download(`${name}.${format}`, await place.firstChild.view.toImageURL(format, scale));
}
