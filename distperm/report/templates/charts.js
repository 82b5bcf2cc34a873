// Drawing a chart (see chart.py) with Plotly.
const PIXELS = 1.6; // To a point.
const SIDES = {
  above: [0, 1, "center", "bottom"],
  below: [0, -1, "center", "top"],
  left: [-1, 0, "right", "middle"],
  right: [1, 0, "left", "middle"],
  on: [0, 0, "center", "middle"],
};

// Plotly reads tags and entities in its texts.
const asTyped = (text) => String(text).replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`).replaceAll("\n", "<br>");
const itemOf = (values, at) => (Array.isArray(values) ? values[at] : values);

function eachItem(arrays, make) {
  const length = arrays.find(Array.isArray)?.length ?? 1;
  return Array.from({ length }, (_, at) => make(...arrays.map((values) => itemOf(values, at))));
}

function colourScale({ colours, low, high, title, names }) {
  const count = colours.length;
  const steps = names.length
    ? colours.flatMap((colour, at) => [[at / count, colour], [(at + 1) / count, colour]])
    : colours.map((colour, at) => [at / (count - 1), colour]);
  const colorbar = { title: { text: asTyped(title), side: "right" }, thickness: 10, len: 0.8, outlinewidth: 0 };
  return [{ colorscale: steps, showscale: Boolean(title), colorbar }, names.length ? [-0.5, count - 0.5] : [low, high]];
}

const TRACES = {
  Points: ({ x, y, size, opacity, colour }) => ({
    mode: "markers",
    x: eachItem([x, y], (value) => value),
    y: eachItem([y, x], (value) => value),
    marker: { size: size * PIXELS, color: colour, opacity },
  }),
  Lines: ({ x, y, width, dashed, colour }) => ({
    mode: "lines",
    x,
    y,
    hoverinfo: "skip",
    line: { width: width * PIXELS, color: colour, dash: dashed ? "dash" : "solid", simplify: false },
  }),
  Boxes({ left, right, bottom, top, outline, values, scale, colour, link, tips }) {
    const each = (make) => eachItem([left, right, bottom, top], make);
    const [mapping, [cmin, cmax]] = scale ? colourScale(scale) : [{}, []];
    return {
      type: "bar",
      textfont: { color: "black" }, // Else Plotly looks for a contrast with each value, and warns.
      x: each((l, r) => (l + r) / 2),
      width: each((l, r) => Math.abs(r - l)),
      base: each((l, r, b) => b),
      y: each((l, r, b, t) => t - b),
      hoverinfo: link || tips.length ? "none" : "skip",
      marker: { color: scale ? values : colour, cmin, cmax, ...mapping, line: { color: outline || "white", width: outline ? 0.6 : 0 } },
    };
  },
  Cells({ values, scale }) {
    const [mapping, [zmin, zmax]] = colourScale(scale);
    const [xgap, ygap] = [values[0], values].map(({ length }) => Number(scale.names.length > 0 && length <= 150));
    return { type: "heatmap", z: values, zmin, zmax, xgap, ygap, hoverongaps: false, ...mapping };
  },
};

const SHAPES = {
  Rule: ({ axis, at, dashed, colour }) =>
    eachItem([at], (value) => {
      const other = axis === "x" ? "y" : "x";
      const across = { [`${other}ref`]: "paper", [`${other}0`]: 0, [`${other}1`]: 1 };
      const line = { color: colour, width: 1, dash: dashed ? "dash" : "solid" };
      return { type: "line", [`${axis}0`]: value, [`${axis}1`]: value, ...across, line };
    }),
  Shading: ({ left, right, colour }) =>
    eachItem([left, right], (x0, x1) => ({
      type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, fillcolor: colour, line: { width: 0 }, layer: "below",
    })),
};

function annotations(mark) {
  const [across, up, xanchor, yanchor] = SIDES[mark.side];
  return eachItem([mark.texts, mark.x, mark.y, mark.dx, mark.dy, mark.colour, mark.link?.ids], (text, x, y, dx, dy, color, id) => {
    const [right, upward] = [(dx + 2 * across) * PIXELS, (dy + 2 * up) * PIXELS];
    const moved = mark.leader
      ? { ax: right, ay: -upward, arrowhead: 0, arrowwidth: 0.7, arrowcolor: "#a9b2ba", standoff: 2 }
      : { showarrow: false, xshift: right, yshift: upward };
    const style = { xanchor, yanchor, borderpad: 0, textangle: mark.upright ? -90 : 0, font: { size: mark.size * PIXELS, color } };
    return { text: asTyped(text), x, y, ...moved, ...style, captureevents: Boolean(id), name: id ? viewAddress(mark.link.kind, id) : "" };
  });
}

function axisLayout({ title, limits, ticks, labels, upright }) {
  const isHidden = ticks?.length === 0;
  return {
    title: { text: asTyped(title), standoff: 6 },
    type: "linear",
    ...(limits ? { range: [...limits] } : {}),
    ...(ticks ? { tickvals: ticks, ticktext: labels?.map(asTyped) } : {}),
    tickangle: upright ? -90 : 0,
    showticklabels: !isHidden,
    showline: !isHidden,
    ticks: isHidden ? "" : "outside",
    ticklen: 3,
    showgrid: false,
    zeroline: false,
    automargin: true,
    exponentformat: "e",
  };
}

// Gives the tip for a point, and the view that it opens.
function pointed(panel, mark, point) {
  const [row, at] = mark.type === "Cells" ? point.pointNumber : [undefined, point.pointNumber];
  const [own, rows] = [mark.link && itemOf(mark.link.ids, at), mark.row_link?.ids[row]];
  const lines = [rows, own, mark.name, itemOf(mark.tips, at)];
  if (mark.type === "Cells") {
    lines.push(mark.scale.names.length ? mark.scale.names[point.z] : numberText(point.z));
  } else if (!mark.tips.length && mark.type === "Points") {
    for (const axis of ["x", "y"].filter((name) => !panel[name].ticks)) {
      lines.push(`${panel[axis].title}: ${numberText(point[axis])}`);
    }
  }
  const address = rows ? viewAddress(mark.row_link.kind, rows) : own && viewAddress(mark.link.kind, own);
  return { text: lines.filter(Boolean).join("\n"), address };
}

function listen(plot, panel, marks) {
  const tip = document.getElementById("tip");
  const under = ({ points: [point] }) => pointed(panel, marks[point.curveNumber], point);
  plot.on("plotly_hover", (hover) => {
    const { text, address } = under(hover);
    Object.assign(tip, { textContent: text, hidden: !text });
    tip.style.left = `${Math.max(Math.min(hover.event.clientX + 12, innerWidth - tip.offsetWidth - 20), 0)}px`;
    tip.style.top = `${hover.event.clientY + 12}px`;
    plot.classList.toggle("pointing", Boolean(address));
  });
  plot.on("plotly_unhover", () => {
    tip.hidden = true;
    plot.classList.remove("pointing");
  });
  plot.on("plotly_click", (click) => under(click).address && (location.hash = under(click).address));
  plot.on("plotly_clickannotation", ({ annotation }) => (location.hash = annotation.name));
}

function zoomTogether(Plotly, plots) {
  for (const plot of plots) {
    plot.on("plotly_relayout", () => {
      const { range } = plot.layout.xaxis;
      const behind = plots.filter((other) => String(other.layout.xaxis.range) !== String(range));
      for (const other of behind) other.layout.xaxis.range = [...range];
      for (const other of behind) Plotly.react(other, other.data, other.layout);
    });
  }
}

function legend(Plotly, entries, plots) {
  const keys = entries.map(([name, colour]) => {
    const key = element("button", {}, name);
    key.style.setProperty("--key", colour);
    key.onclick = () => {
      const visible = key.ariaPressed === "false";
      key.ariaPressed = String(visible);
      for (const plot of plots) {
        const traces = plot.data.flatMap((trace, at) => (trace.meta === name ? [at] : []));
        if (traces.length) Plotly.restyle(plot, { visible }, traces);
      }
    };
    return key;
  });
  return element("div", { className: "legend" }, ...keys);
}

const labelRoom = ({ labels }) => 7.4 * Math.max(0, ...(labels ?? []).flatMap((text) => text.split("\n")).map((line) => line.length));

async function drawChart(root, chart) {
  const Plotly = await loadPlotly();
  const columns = Math.min(chart.columns, chart.panels.length);
  const plots = chart.panels.map(() => element("div"));
  const titled = plots.map((plot, at) => element("div", {}, ...(chart.panels[at].title ? [element("h3", {}, chart.panels[at].title)] : []), plot));
  const grid = element("div", { className: "panels", role: "img", ariaLabel: chart.title }, ...titled);
  grid.style.gridTemplateColumns = `repeat(auto-fill, minmax(max(min(15rem, 100%), ${100 / columns}% - 0.6rem), 1fr))`;
  grid.style.maxWidth = `${chart.width * 11}rem`;
  const isLabelled = chart.panels.some(({ x, marks }) => x.labels || marks.some(({ leader }) => leader));
  // Labels were placed for the chart's own width, so on a phone a wide one scrolls.
  grid.style.minWidth = columns === 1 && chart.width > 4 && isLabelled ? `${chart.width * 64 * PIXELS}px` : "";
  root.replaceChildren(legend(Plotly, chart.legend, plots), element("div", { className: "scrolling" }, grid));

  // Equal margins line the panels up.
  const left = Math.min(Math.max(...chart.panels.map(({ y }) => Math.max(labelRoom(y) + (y.title ? 32 : 12), 56))), grid.clientWidth / 2);
  const hasBar = chart.panels.some(({ marks }) => marks.some((mark) => mark.scale?.title));
  for (const [at, panel] of chart.panels.entries()) {
    const marks = panel.marks.filter(({ type }) => type in TRACES);
    const below = (panel.x.ticks?.length === 0 ? 4 : panel.x.upright ? labelRoom(panel.x) + 10 : 22) + (panel.x.title ? 24 : 0);
    const layout = {
      height: Math.max(panel.height * 72 * PIXELS, 12) + below + 6,
      margin: { l: left, r: hasBar ? 92 : 28, t: 6, b: below },
      font: { family: "system-ui, sans-serif", size: 11, color: "#22303c" },
      xaxis: axisLayout(panel.x),
      yaxis: axisLayout(panel.y),
      shapes: panel.marks.flatMap((mark) => SHAPES[mark.type]?.(mark) ?? []),
      annotations: panel.marks.filter(({ type }) => type === "Labels").flatMap(annotations),
      barmode: "overlay",
      hovermode: "closest",
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      modebar: { orientation: "v", bgcolor: "transparent" }, // In the margin, where it hides no point.
      showlegend: false,
    };
    const traces = marks.map((mark) => ({ hoverinfo: "none", meta: mark.name, ...TRACES[mark.type](mark) }));
    const buttons = [["toImage", "resetScale2d"]];
    const saving = { format: "svg", filename: "figure" };
    const settings = { responsive: true, displaylogo: false, showTips: false, modeBarButtons: buttons, toImageButtonOptions: saving, doubleClick: "reset" };
    listen(await Plotly.newPlot(plots[at], traces, layout, settings), panel, marks);
    await new Promise((resume) => setTimeout(resume)); // The reader can scroll and type meanwhile.
  }
  const limits = chart.panels.map(({ x }) => x.limits && String(x.limits));
  for (const shared of columns === 1 ? new Set(limits.filter(Boolean)) : []) {
    zoomTogether(Plotly, plots.filter((_, at) => limits[at] === shared));
  }
}

// A printed page is narrower than the screen, and the browser does not wait for a figure to be drawn again.
addEventListener("beforeprint", () => {
  for (const grid of document.querySelectorAll(".panels")) {
    Object.assign(grid.style, { width: `${grid.offsetWidth}px`, zoom: Math.min(660 / grid.offsetWidth, 1) });
  }
});
addEventListener("afterprint", () => {
  for (const grid of document.querySelectorAll(".panels")) Object.assign(grid.style, { width: "", zoom: "" });
});
