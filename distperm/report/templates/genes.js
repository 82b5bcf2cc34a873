// Any gene's plot, from the values that gene_plots.py prepared.
const MOST_PROBES = 12;

const blockIds = once(() => Promise.all(DATA.genes.blocks.map(({ ids }) => unpackJson(ids))));

async function rowOf(packed, at, length) {
  return Array.from((await unpackArray(packed)).subarray(at * length, (at + 1) * length));
}

// Gives the values, and a way to word one with no more digits than it has kept.
async function roundedRow({ codes, scales }, at) {
  const [low, step, isExact] = await rowOf(scales, at, 3);
  const values = (await rowOf(codes, at, DATA.genes.samples.length)).map((code) => (code ? low + (code - 1) * step : null));
  const decimals = Math.min(Math.max(Math.ceil(-Math.log10(step) - 0.3), 0), 20);
  return { values, words: (value) => (isExact ? String(Number(value.toPrecision(6))) : value.toFixed(decimals)) };
}

async function genePanel({ axis, groups, spread }, packed, at, y, name) {
  const { samples, size, title } = DATA.genes;
  const x = await roundedRow(packed.x, at);
  const codes = await rowOf(packed.group, at, samples.length);
  const trend = packed.trend && (await rowOf(packed.trend, at, 4));
  const marks = groups.map((group, code) => {
    const own = samples.map((_, sample) => sample).filter((sample) => codes[sample] === code && x.values[sample] !== null && y.values[sample] !== null);
    own.sort((a, b) => y.values[b] - y.values[a]);
    const xWords = (sample) => (axis.ticks ? "" : `${axis.title}: ${x.words(x.values[sample])}\n`);
    return {
      type: "Points", ...group, size: size * 1.2, opacity: 0.8,
      x: own.map((sample) => x.values[sample] + spread[sample]),
      y: own.map((sample) => y.values[sample]),
      link: { kind: "patient", ids: own.map((sample) => samples[sample]) },
      tips: own.map((sample) => `${xWords(sample)}${title}: ${y.words(y.values[sample])}`),
    };
  });
  const line = trend ? [{ type: "Lines", x: trend.slice(0, 2), y: trend.slice(2), width: 1, colour: "#22303c" }] : [];
  const words = (await unpackJson(packed.words))[at];
  return { marks: [...line, ...marks.filter((mark) => mark.x.length)], x: axis, y: { title }, title: `${name}\n${words}`.trim(), height: 2.7 };
}

async function genePanels(names) {
  const { blocks, panels } = DATA.genes;
  const found = (await blockIds()).flatMap((ids, block) => ids.flatMap((id, at) => (names.has(id) ? [[blocks[block], at, id]] : [])));
  const drawn = found.slice(0, MOST_PROBES).map(async ([block, at, id]) => {
    const y = await roundedRow(block.y, at);
    return Promise.all(panels.map((panel, number) => genePanel(panel, block.panels[number], at, y, found.length > 1 ? id : "")));
  });
  const hasPoints = ({ marks }) => marks.some(({ type }) => type === "Points");
  return { panels: (await Promise.all(drawn)).flat().filter(hasPoints), count: found.length };
}

async function drawGene(root, name, names) {
  const { kept, total, caption } = DATA.genes;
  const { panels, count } = await genePanels(names);
  const word = /^[\w.][\w.-]*$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`;
  const command = element("code", {}, `distperm plot RESULT --gene=${word} --out gene.pdf`);
  if (!count) {
    const reason = `This page has room for the plots of the best ${kept.toLocaleString("en")} of ${total.toLocaleString("en")} genes.`;
    return root.append(element("p", {}, `${reason} With the result's folder, draw this one by `, command, "."));
  }
  if (!panels.length) return root.append(element("p", {}, "No patient has the values to plot."));
  const marks = panels.flatMap((panel) => panel.marks).filter((mark) => mark.name);
  const members = (count > 1 ? [] : marks.filter((mark) => mark.is_listed)).map(({ name: group, link }) =>
    element("p", {}, element("strong", {}, `${group}: `), element("span", {}, ...listed(link.kind, link.ids, 20))),
  );
  const [figure, cut] = [element("div"), count > MOST_PROBES ? ` These are ${MOST_PROBES} of its ${count} rows.` : ""];
  root.append(element("p", { className: "aside" }, caption + cut), figure, ...members);
  root.append(element("p", { className: "aside" }, "Values are rounded to fit this page. For a paper, use ", command, "."));
  const columns = Math.min(panels.length, DATA.genes.panels.length === 2 ? 2 : 3);
  const legend = [...new Map(marks.map((mark) => [mark.name, mark.colour]))];
  await drawChart(figure, { title: name, panels, columns, width: Math.min(3.6 * columns, 7.2), legend });
}
