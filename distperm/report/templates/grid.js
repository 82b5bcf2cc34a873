// A table that sorts, filters and exports, by DataTables. Its settings are kept in the address, to be sent on.
const PAGE_LENGTHS = [25, 100, 1000];
const MOST_CHOICES = 30;

const addressSettings = () => new URLSearchParams(location.hash.split("?")[1]);

function remember(name, value) {
  const settings = addressSettings();
  if (value) settings.set(name, value);
  else settings.delete(name);
  history.replaceState(null, "", `${location.hash.split("?")[0] || "#"}${settings.size ? `?${settings}` : ""}`);
}

// Missing values go last, whichever way a column is sorted.
function addOrders(DataTable) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  for (const [type, difference] of [["names", compare], ["values", (a, b) => (a > b) - (a < b)]]) {
    const order = (sign) => (a, b) => (a === "" || b === "" ? (a === "") - (b === "") : sign * difference(a, b));
    DataTable.type(type, "order", { asc: order(1), desc: order(-1) });
  }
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
  const levels = column.levels.filter(Boolean).sort(new Intl.Collator("en", { numeric: true }).compare);
  const select = element("select", { ariaLabel }, new Option("all", ""), ...levels.map((level) => new Option(level, level)));
  return [select, (chosen) => holding([column], (id) => id === chosen)];
}

function columnSettings(table, column) {
  return {
    data: null,
    type: column.levels ? "names" : "values",
    className: column.levels ? "" : "number",
    searchable: false,
    orderSequence: ["asc", "desc"],
    render(_, purpose, [row]) {
      if (purpose === "display") return "";
      return column.levels ? textOf(column, row) : Number.isNaN(column.values[row]) ? "" : column.values[row];
    },
    createdCell(cell, _, [row]) {
      cell.dataset.heading = column.heading;
      cell.append(...cellContent(table, column, row));
    },
  };
}

async function drawGrid(root, table, rows, key) {
  const DataTable = await loadDataTable();
  addOrders(DataTable);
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
  const api = new DataTable(grid, {
    data: rows.map((row) => [row]),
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
  api.on("order", () => api.order().length && remember(`${key}.sort`, `${columns[api.order()[0][0]].name} ${api.order()[0][1]}`));
  save.onclick = () => exportRows(table, api.rows({ search: "applied" }).data().toArray().flat());

  function filter() {
    const tests = [...filters.values()].filter(([input]) => input.value.trim()).map(([input, test]) => test(input.value));
    api.search.fixed("filters", (_, [row]) => tests.every((test) => test(row))).draw();
  }
  for (const [name, [input]] of filters) {
    input.value = settings.get(`${key}.${name}`) ?? "";
    input.oninput = () => {
      remember(`${key}.${name}`, input.value);
      filter();
    };
  }
  if ([...filters.values()].some(([input]) => input.value)) filter();
}
