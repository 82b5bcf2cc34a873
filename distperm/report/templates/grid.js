// A table that sorts, filters and exports, by DataTables. Its settings are kept in the address, to be sent on.
const PAGE_LENGTHS = [25, 100, 1000];
const MOST_CHOICES = 30;

const addressSettings = () => new URLSearchParams(location.hash.split("?")[1]);

function remember(name, value) {
  const settings = addressSettings();
  if ((settings.get(name) ?? "") === (value ?? "")) return;
  if (value) settings.set(name, value);
  else settings.delete(name);
  history.replaceState(null, "", `${location.hash.split("?")[0] || "#"}${settings.size ? `?${settings}` : ""}`);
}

const byName = new Intl.Collator("en", { numeric: true }).compare;

// Gives numbers that sort as a column does, with NaN for a missing value.
const sortKeys = once(({ values, levels }) => {
  if (!levels) return values;
  const places = new Map(levels.filter(Boolean).sort(byName).map((level, place) => [level, place]));
  return Float64Array.from(values, (code) => places.get(levels[code]) ?? NaN);
});

// Missing values go last, whichever way a column is sorted.
function sortedRows(rows, column, direction) {
  const [keys, sign] = [sortKeys(column), direction === "desc" ? -1 : 1];
  return [...rows].sort((a, b) => Number.isNaN(keys[a]) - Number.isNaN(keys[b]) || sign * (keys[a] - keys[b]) || 0);
}

function columnFilter(column) {
  const ariaLabel = `Filter by ${column.heading}`;
  if (!column.levels) {
    const placeholder = column.isP ? "<0.05" : "> <";
    return [element("input", { ariaLabel, placeholder, size: 1, title: "Such as <0.05, or >2 <10" }), (typed) => numberTest(column, typed)];
  }
  if (column.levels.length > MOST_CHOICES || column.form === "list") {
    return [element("input", { ariaLabel, size: 1 }), (typed) => nameTest([column], typed)];
  }
  const levels = column.levels.filter(Boolean).sort(byName);
  const select = element("select", { ariaLabel }, new Option("all", ""), ...levels.map((level) => new Option(level, level)));
  return [select, (chosen) => holding([column], (id) => id === chosen)];
}

function columnSettings(table, column) {
  return {
    data: () => "",
    type: "string",
    className: column.levels ? "" : "number",
    orderSequence: ["asc", "desc"],
    createdCell(cell, _, [row]) {
      cell.dataset.heading = column.heading;
      cell.append(...cellContent(table, column, row));
    },
  };
}

async function drawGrid(root, table, rows, key) {
  const DataTable = await loadDataTable();
  const { columns } = table;
  const named = columns.filter(({ link }) => link);
  const searched = named.length ? named : columns.filter(({ levels }) => levels);
  const search = element("input", { type: "search", placeholder: "A name, or a list of them", ariaLabel: `Search ${table.title}` });
  const filters = new Map(columns.map((column) => [column.name, columnFilter(column)]));
  const headings = columns.map(({ heading, meaning }) => element("th", { title: meaning }, heading));
  const inputs = columns.map(({ name, heading }) => {
    const cell = element("td", {}, filters.get(name)[0]);
    cell.dataset.heading = heading;
    return cell;
  });
  filters.set("search", [search, (typed) => nameTest(searched, typed)]);
  const head = element("thead", {}, element("tr", {}, ...headings));
  const grid = element("table", {}, head);
  const save = element("button", {}, "Export these rows");
  root.replaceChildren(element("div", { className: "tools" }, search, save), grid);

  const settings = addressSettings();
  const [sorted, direction] = (settings.get(`${key}.sort`) ?? "").split(" ");
  const sortedAt = columns.findIndex(({ name }) => name === sorted);
  for (const [name, [input]] of filters) input.value = settings.get(`${key}.${name}`) ?? "";
  let chosen = rows;

  // DataTables is handed one page at a time, as by a server, so that it need not index every gene.
  function giveRows({ draw, start, length, order: [order] }, show) {
    const tests = [...filters.values()].filter(([input]) => input.value.trim()).map(([input, test]) => test(input.value));
    chosen = rows.filter((row) => tests.every((test) => test(row)));
    chosen = order ? sortedRows(chosen, columns[order.column], order.dir) : chosen;
    remember(`${key}.sort`, order && `${columns[order.column].name} ${order.dir}`);
    const data = chosen.slice(start, start + length).map((row) => [row]);
    show({ draw, data, recordsTotal: rows.length, recordsFiltered: chosen.length });
  }
  const api = new DataTable(grid, {
    serverSide: true,
    ajax: giveRows,
    orderMulti: false,
    columns: columns.map((column) => columnSettings(table, column)),
    order: sortedAt < 0 ? [] : [[sortedAt, direction === "desc" ? "desc" : "asc"]],
    autoWidth: false,
    pageLength: PAGE_LENGTHS[0],
    lengthMenu: PAGE_LENGTHS,
    layout: { topStart: null, topEnd: null, bottomStart: "info", bottomEnd: rows.length > PAGE_LENGTHS[0] ? ["paging", "pageLength"] : null },
    language: { entries: { _: "rows", 1: "row" }, zeroRecords: "No row matches." },
  });
  grid.parentNode.classList.add("rows");
  head.append(element("tr", { className: "filters" }, ...inputs));
  save.onclick = () => exportRows(table, chosen);
  for (const [name, [input]] of filters) {
    input.oninput = () => {
      remember(`${key}.${name}`, input.value);
      api.draw();
    };
  }
}
