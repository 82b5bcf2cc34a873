// Moving between the tabs and the views of single things, by the address after the #.
const MOST_FOUND = 10;
const MOST_PLAIN_ROWS = 6;
const QUESTION = document.title;

const loadTables = () => Promise.all(DATA.tables.map(loadTable));
const linkedColumns = (table, kind) => table.columns.filter(({ link }) => link === kind);
const heading = (title, caption = "") => [element("h2", {}, title), ...(caption ? [element("p", { className: "aside" }, caption)] : [])];

// A gene goes by its id and its symbol.
function otherNames(tables, id) {
  const names = new Set([id]);
  for (const table of tables) {
    const own = linkedColumns(table, "gene").filter(({ name }) => name === "gene" || name === "symbol");
    for (const row of allRows(table).filter(holding(own, (name) => name === id))) {
      for (const column of own) names.add(textOf(column, row));
    }
  }
  names.delete("");
  return names;
}

function factList(table, row) {
  const facts = table.columns.flatMap((column) => {
    const content = cellContent(table, column, row, 60);
    const meaning = element("span", { className: "aside" }, column.meaning);
    return content.length ? [element("dt", {}, column.heading), element("dd", {}, element("span", {}, ...content), " ", meaning)] : [];
  });
  return element("dl", {}, ...facts);
}

function plainRows(table, rows) {
  const columns = table.columns.filter((column) => rows.some((row) => cellContent(table, column, row).length));
  const cell = (tag, column, ...content) => {
    const made = element(tag, { className: column.levels ? "" : "number", title: column.meaning }, ...content);
    made.dataset.heading = column.heading;
    return made;
  };
  const head = element("tr", {}, ...columns.map((column) => cell("th", column, column.heading)));
  const lines = rows.map((row) => element("tr", {}, ...columns.map((column) => cell("td", column, ...cellContent(table, column, row)))));
  return element("div", { className: "rows" }, element("table", {}, element("thead", {}, head), element("tbody", {}, ...lines)));
}

async function showView(root, kind, id) {
  const tables = await loadTables();
  const names = kind === "gene" ? otherNames(tables, id) : new Set([id]);
  const view = DATA.views.find((each) => each.kind === kind && names.has(each.id));
  const title = view?.title ?? `${kind[0].toUpperCase()}${kind.slice(1)} ${id}`;
  const found = tables.map((table) => allRows(table).filter(holding(linkedColumns(table, kind), (name) => names.has(name))));
  const drawings = [];
  const section = (draw, ...before) => {
    const place = element("div");
    root.append(element("section", {}, ...before, place));
    drawings.push(() => draw(place));
  };
  document.title = `${title}: ${QUESTION}`;
  root.append(element("h2", { className: "subject" }, title), element("p", {}, view?.text ?? ""));
  if (!view && !found.some((rows) => rows.length)) return root.append(element("p", {}, "No table of this page has it."));
  if (kind === "gene" && DATA.genes) section((place) => drawGene(place, id, names));
  for (const chart of await Promise.all((view?.charts ?? []).map(unpackJson))) {
    section((place) => drawChart(place, chart), ...heading(chart.title, chart.caption));
  }
  // The table whose first link is of this kind is about such things, and so comes first.
  const isOwn = (at) => tables[at].columns.find(({ link }) => link)?.link === kind;
  for (const at of [...tables.keys()].filter((at) => found[at].length).sort((a, b) => isOwn(b) - isOwn(a))) {
    const [table, rows] = [tables[at], found[at]];
    const draw = (place) =>
      rows.length > MOST_PLAIN_ROWS
        ? drawGrid(place, table, rows, at)
        : place.append(rows.length === 1 && isOwn(at) ? factList(table, rows[0]) : plainRows(table, rows));
    section(draw, ...heading(table.title));
  }
  await Promise.all(drawings.map((draw) => draw()));
}

const drawInPlace = once(async (place) => drawChart(place, await unpackJson(DATA.charts[place.dataset.chart])));

async function showTab(tab) {
  const grids = [...tab.querySelectorAll("[data-table]")].map(async (place) => {
    const table = await loadTable(DATA.tables[place.dataset.table]);
    const isListing = table.length > MOST_PLAIN_ROWS || (table.length && table.columns.some(({ link }) => link));
    if (isListing) await drawGrid(place, table, allRows(table), place.dataset.table);
  });
  await Promise.all(grids);
  const address = location.hash.split("?")[0];
  for (const place of tab.querySelectorAll("[data-chart]")) {
    if (location.hash.split("?")[0] === address) await drawInPlace(place);
  }
}

function forget(root) {
  for (const plot of root.querySelectorAll(".js-plotly-plot")) window.Plotly.purge(plot);
  root.replaceChildren();
}

async function route() {
  const [name, id] = location.hash.slice(1).split("?")[0].split("/");
  const articles = [...document.querySelectorAll("article")];
  const view = document.getElementById("view");
  const shown = name && id ? view : (articles.find((tab) => tab.id === name && tab !== view) ?? articles[0]);
  forget(view);
  document.title = QUESTION;
  document.getElementById("tip").hidden = true;
  for (const article of articles) article.hidden = article !== shown;
  for (const link of document.querySelectorAll("header nav > a")) link.ariaCurrent = link.hash === `#${shown.id}` ? "page" : null;
  scrollTo(0, 0);
  await (shown === view ? showView(view, name, decodeURIComponent(id)) : showTab(shown));
}

// One at a time, so that nothing is drawn into a tab that has since been hidden.
let routed = Promise.resolve();
function follow() {
  const main = document.querySelector("main");
  main.ariaBusy = "true";
  const turn = (routed = routed.then(route).catch(reportError).then(() => turn === routed && (main.ariaBusy = "false")));
}

const searchIndex = once(async () => {
  const things = new Map();
  for (const column of (await loadTables()).flatMap(({ columns }) => columns).filter(({ link, form }) => link && form !== "list")) {
    for (const id of column.levels.filter(Boolean)) things.set(`${column.link}/${id}`, [column.link, id, id.toLowerCase()]);
  }
  return [...things.values()];
});

async function find(typed) {
  const text = typed.trim().toLowerCase();
  const holds = text ? (await searchIndex()).filter(([, , lower]) => lower.includes(text)) : [];
  const closeness = ([, , lower]) => (lower === text ? 0 : lower.startsWith(text) ? 1 : 2);
  return holds.sort((a, b) => closeness(a) - closeness(b));
}

function startSearch(form) {
  const [input, list] = [form.querySelector("input"), form.querySelector("ul")];
  const item = (...content) => element("li", {}, ...content);
  input.oninput = async () => {
    const found = await find(input.value);
    const links = found.slice(0, MOST_FOUND).map(([kind, id]) => element("a", { href: viewAddress(kind, id) }, id, element("small", {}, kind)));
    const rest = found.length > MOST_FOUND ? `and ${(found.length - MOST_FOUND).toLocaleString("en")} more` : "";
    const remark = found.length || !input.value.trim() ? rest : "Nothing has that name.";
    list.replaceChildren(...links.map((link) => item(link)), ...(remark ? [item(element("small", {}, remark))] : []));
  };
  list.onclick = () => list.replaceChildren();
  form.onsubmit = async (event) => {
    event.preventDefault();
    const [first] = await find(input.value);
    if (!first) return;
    location.hash = viewAddress(first[0], first[1]);
    list.replaceChildren();
  };
}

document.documentElement.classList.add("running");
startSearch(document.querySelector("form"));
addEventListener("hashchange", follow);
follow();
