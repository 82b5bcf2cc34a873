// The page's data and libraries, unpacked when they are first needed.
const DATA = JSON.parse(document.getElementById("data").textContent);
const ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };

function once(make) {
  const made = new Map();
  return (key) => (made.has(key) ? made : made.set(key, make(key))).get(key);
}

// Strings among the children become text, never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const viewAddress = (kind, id) => `#${kind}/${encodeURIComponent(id)}`;
const viewLink = (kind, id) => element("a", { href: viewAddress(kind, id) }, id);

async function unpack(packed) {
  const { body } = await fetch(`data:application/octet-stream;base64,${packed}`);
  return new Response(body.pipeThrough(new DecompressionStream("deflate")));
}

const unpackJson = async (packed) => (await unpack(packed)).json();

async function unpackArray({ type, planes }) {
  const source = new Uint8Array(await (await unpack(planes)).arrayBuffer());
  const size = ARRAYS[type].BYTES_PER_ELEMENT;
  const length = source.length / size;
  const bytes = new Uint8Array(source.length);
  for (let plane = 0; plane < size; plane++) {
    for (let at = 0; at < length; at++) bytes[at * size + plane] = source[plane * length + at];
  }
  return new ARRAYS[type](bytes.buffer);
}

async function libraryAddress(name) {
  const code = await (await unpack(DATA.libraries[name])).blob();
  return URL.createObjectURL(new Blob([code], { type: "text/javascript;charset=utf-8" }));
}

const loadPlotly = once(async () => {
  const src = await libraryAddress("plotly");
  await new Promise((onload, onerror) => document.head.append(element("script", { src, onload, onerror })));
  return window.Plotly;
});

const loadDataTable = once(async () => (await import(await libraryAddress("dataTables"))).jQuery.fn.dataTable);

function numberText(value) {
  return Math.abs(value) >= 1000 && Math.abs(value) < 1e15
    ? Math.round(value).toLocaleString("en")
    : String(Number(value.toPrecision(3)));
}
