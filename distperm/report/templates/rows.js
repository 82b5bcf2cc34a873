// A table's values (see content.py): reading, wording, matching and exporting them.
const MOST_LISTED = 8;

// A column holds either numbers or `levels`, which its values then index. Probabilities are held as logarithms.
const loadTable = once(async (packed) => {
  const columns = packed.columns.map(async (column) => ({
    ...column,
    values: await unpackArray(column.values),
    levels: column.levels && (await unpackJson(column.levels)),
    isP: column.form === "p" || column.form === "log10_p",
  }));
  return { ...packed, columns: await Promise.all(columns), bounds: await unpackArray(packed.bounds) };
});

const textOf = (column, row) => column.levels[column.values[row]] ?? "";
const idsIn = (column, text) => (text === "" ? [] : column.form === "list" ? text.split(",") : [text]);
const allRows = (table) => Array.from({ length: table.length }, (_, row) => row);

function pText(log10, digits) {
  if (log10 === -Infinity) return "0";
  const exponent = Math.floor(log10 + 0.2 / 10 ** digits);
  if (exponent >= -3) return String(Number((10 ** log10).toPrecision(digits)));
  return `${(10 ** (log10 - exponent)).toFixed(digits - 1)}e${exponent}`;
}

function shownNumber(table, column, row) {
  const value = column.values[row];
  if (Number.isNaN(value)) return "";
  if (column.isP) return (column.form === "log10_p" && table.bounds[row] ? "<" : "") + pText(value, 2);
  if (column.form === "percent") return `${Math.round(100 * value)}%`;
  return column.whole ? value.toLocaleString("en") : numberText(value);
}

function listed(kind, ids, most) {
  const nodes = ids.slice(0, most).flatMap((id, at) => [...(at ? [", "] : []), kind ? viewLink(kind, id) : id]);
  if (ids.length <= most) return nodes;
  const more = element("button", { className: "more" }, `and ${ids.length - most} more`);
  more.onclick = () => more.parentNode.replaceChildren(...listed(kind, ids, Infinity));
  return [...nodes, " ", more];
}

function cellContent(table, column, row, most = MOST_LISTED) {
  return column.levels ? listed(column.link, idsIn(column, textOf(column, row)), most) : [shownNumber(table, column, row)].filter(Boolean);
}

// Gives a test of rows: whether one of these columns has an id that `wanted` accepts.
function holding(columns, wanted) {
  const accepted = columns.map((column) => column.levels.map((text) => idsIn(column, text).some(wanted)));
  return (row) => columns.some((column, at) => accepted[at][column.values[row]]);
}

// A whole name finds only itself, so that AR is not buried under ARID1A. Several names can be pasted at once.
function nameTest(columns, typed) {
  const text = typed.trim().toLowerCase();
  const names = new Set([text, ...text.split(/[\s,;]+/)]);
  const tests = [(id) => id.toLowerCase() === text, (id) => names.has(id.toLowerCase())];
  const exact = tests.find((test) => columns.some((column) => column.levels.some((level) => idsIn(column, level).some(test))));
  return holding(columns, exact ?? ((id) => id.toLowerCase().includes(text)));
}

// Reads conditions such as `<0.05` or `>=2 <10`. A bare number is an upper limit for a probability.
function numberTest(column, typed) {
  const conditions = [...typed.replaceAll(",", column.whole ? "" : ".").matchAll(/([<>]?=?)\s*([-+]?[\d.]+)(?:e([-+]?\d+))?/gi)];
  const tests = conditions.map(([, sign, digits, exponent = 0]) => {
    const number = Number(`${digits}e${exponent}`) / (column.form === "percent" ? 100 : 1);
    const exact = column.isP ? Math.log10(digits) + Number(exponent) : number;
    const limit = column.whole ? exact : Math.fround(exact);
    const relation = sign || (column.isP ? "<=" : "=");
    return (value) => (value < limit ? relation[0] === "<" : value > limit ? relation[0] === ">" : value === limit && relation.endsWith("="));
  });
  return (row) => tests.every((test) => test(column.values[row]));
}

// The apostrophe keeps a spreadsheet from running a name as a formula.
function exportedText(text) {
  const safe = text.replace(/^(\s*[=+\-@]|[\t\r])/, "'$1");
  return /["\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function exportedCell(column, row) {
  if (column.levels) return exportedText(textOf(column, row));
  const value = column.values[row];
  if (Number.isNaN(value)) return "";
  return column.isP ? pText(value, 4) : column.whole ? value : Number(value.toPrecision(6));
}

function exportRows(table, rows) {
  const lines = rows.map((row) => table.columns.map((column) => exportedCell(column, row)));
  const text = [table.columns.map(({ heading }) => exportedText(heading)), ...lines].map((cells) => `${cells.join("\t")}\n`);
  const href = URL.createObjectURL(new Blob(text, { type: "text/tab-separated-values" }));
  element("a", { href, download: `${table.title.toLowerCase().replace(/\W+/g, "-")}.tsv` }).click();
}
