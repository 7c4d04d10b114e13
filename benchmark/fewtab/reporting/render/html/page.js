// Shows what content.py computed. Text from the data is only ever set as text, never as markup.
// The address holds the view. Its text is only compared with names in the data, and never shown.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const collator = new Intl.Collator("en", { numeric: true });
const [TITLE, FONT, BLUE, LONGEST_LABEL] = [document.title, "system-ui, sans-serif", "#0072b2", 24];
// For each table, this has the function that sorts it as the address says.
const sorters = new Map();
let address, choice, task;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function go(key, value) {
  if (value) address.set(key, value);
  else address.delete(key);
  show();
  history.pushState(null, "", `#${address}`);
}

// The best comes first if `direction` is +1. Cells with no number go last in either direction.
function compare(first, second, column, sign, direction) {
  if (column === 0) return direction * collator.compare(first.cells[0][0], second.cells[0][0]);
  const [a, b] = [first, second].map((row) => (row.cells[column][1] ?? NaN) * (row.sign ?? sign));
  return isNaN(a) || isNaN(b) ? isNaN(a) - isNaN(b) : direction * (b - a);
}

// Find the shown methods among `names`, and return their positions from the highest rating down.
const byRank = (names) => choice.methods.map((method) => names.lastIndexOf(method)).filter((index) => index >= 0);
const methodRows = ({ rows }) => byRank(rows.map((row) => row.name)).map((index) => rows[index]);
const methodColumns = ({ columns }) => [0, ...byRank(columns.map(([name], index) => index && name))];

function showTable(id, table, rows = methodRows(table), columns = [...table.columns.keys()]) {
  const key = `sort-${id}`;
  const lines = rows.map((row) => {
    const best = row.best?.[choice.options.at(-1)] ?? [];
    const cells = columns.map((column) => {
      const [text, , italic] = row.cells[column];
      const className = italic ? "reference" : column && best.includes(table.columns[column][0]) ? "best" : "";
      if (column) return element("td", { className }, text);
      const button = row.details && element("button", { onclick: () => go("task", row.name) }, text);
      return element("th", { scope: "row", className }, ...(button ? [button, element("small", {}, row.subtitle)] : [text]));
    });
    return element("tr", {}, ...cells);
  });
  const heads = columns.map((column) => {
    const [name, , title] = table.columns[column];
    const onclick = () => go(key, address.get(key) === name ? `${name} reversed` : name);
    return element("th", { scope: "col" }, element("button", { onclick }, title));
  });
  const body = element("tbody", {}, ...lines);
  byId(id).replaceChildren(element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body));
  byId(id).scrollTo(0, 0);

  sorters.set(id, () => {
    const order = [...rows.keys()];
    columns.forEach((column, position) => {
      const [name, sign] = table.columns[column];
      const direction = address.get(key) === name ? 1 : address.get(key) === `${name} reversed` ? -1 : 0;
      if (direction) order.sort((a, b) => compare(rows[a], rows[b], column, sign, direction));
      const falling = direction * ((column && rows[order[0]]?.sign) || sign) > 0;
      heads[position].ariaSort = direction ? (falling ? "descending" : "ascending") : null;
    });
    // Moving a row takes the focus from it, so rows that are in order stay where they are.
    if (order.some((row, position) => lines[row] !== body.children[position])) body.append(...order.map((row) => lines[row]));
  });
}

// The browser takes a cell to be in view even when the sticky header or first column covers it.
function uncover({ target }) {
  const [cell, box] = [target.closest?.("th"), target.closest?.(".table")];
  if (!cell || !target.matches(":focus-visible")) return;
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  const [corner, own] = [box.querySelector("th"), cell].map((one) => one.getBoundingClientRect());
  if (cell.scope === "row") box.scrollTop -= Math.max(0, corner.bottom - own.top);
  else if (cell.cellIndex) box.scrollLeft -= Math.max(0, corner.right - own.left);
}

// Plotly reads tags and entities in any text.
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function shortened(label) {
  const characters = [...label];
  if (characters.length <= LONGEST_LABEL) return label;
  const half = LONGEST_LABEL / 2;
  return `${characters.slice(0, half).join("")}…${characters.slice(1 - half).join("")}`;
}

const nameOf = (point) => shortened(point.label) + point.mark;

function plot(id, traces, { xaxis, yaxis, ...layout }) {
  const axis = { fixedrange: true, automargin: true, zeroline: false, gridcolor: "#e5e5e5" };
  const common = { font: { family: FONT, size: 12 }, margin: { l: 10, r: 10, t: 10, b: 10 } };
  const axes = { xaxis: { ...axis, ...xaxis }, yaxis: { ...axis, ...yaxis } };
  const size = { width: byId(id).clientWidth, dragmode: false };
  Plotly.react(id, traces, { ...common, ...axes, ...size, ...layout }, { displayModeBar: false });
}

function showPlots() {
  const [board, ranking] = [data.boards[choice.board], data.rankings[choice.ranking]];
  const points = ranking.points.filter((point) => choice.methods.includes(point.method));
  byId("plots").hidden = !points.length;
  if (!points.length || !window.Plotly) return;
  const hover = (point) => `${plain(point.label)}: ${point.rating}${point.seconds === null ? "" : `, ${point.seconds} s`}`;
  const title = { text: `${plain(ranking.axis)}<br>(${plain(shortened(board.anchor))} = 1000)` };
  const reach = (end) => points.map((point) => (point[end] === null ? null : Math.abs(point[end] - point.rating)));
  const intervals = {
    mode: "markers",
    x: points.map((point) => point.rating),
    y: [...points.keys()],
    error_x: { array: reach("high"), arrayminus: reach("low"), width: 0, color: BLUE },
    marker: { size: 8, color: BLUE, symbol: points.map((point) => (point.low === null ? "circle-open" : "circle")) },
    hovertext: points.map(hover),
    hoverinfo: "text",
  };
  plot("intervals", [intervals], {
    height: 70 + 28 * points.length,
    xaxis: { title, tickformat: "d" },
    yaxis: { tickvals: [...points.keys()], ticktext: points.map(nameOf).map(plain), range: [points.length - 0.5, -0.5], showgrid: false },
    shapes: [{ type: "line", x0: 1000, x1: 1000, yref: "paper", y0: 0, y1: 1, layer: "between", line: { color: "#777", width: 1, dash: "dash" } }],
  });
  const timed = points.filter((point) => point.seconds !== null);
  const marker = { size: 8, color: BLUE };
  const costs = { mode: "markers", x: timed.map((point) => point.seconds), y: timed.map((point) => point.rating), marker };
  const [margin, height] = [{ l: 60, r: 10, t: 10, b: 45 }, Math.max(380, 70 + 28 * points.length)];
  const x = scale(costs.x.map(Math.log10), byId("costs").clientWidth - margin.l - margin.r);
  const y = scale(costs.y, height - margin.t - margin.b);
  plot("costs", [{ ...costs, hovertext: timed.map(hover), hoverinfo: "text" }], {
    height,
    margin,
    xaxis: { title: { text: "Seconds a run" }, type: "log", range: x.range, nticks: 6, tickformat: "~r", automargin: false },
    yaxis: { title: { text: plain(ranking.axis) }, range: y.range, tickformat: "d", automargin: false },
    annotations: labels(timed, x, y),
  });
}

// Choose an axis's range, and find each value's position on it in pixels.
function scale(values, length) {
  const gap = (Math.max(...values) - Math.min(...values)) / 10 || 1;
  const [low, high] = [Math.min(...values) - gap, Math.max(...values) + gap];
  return { values, length, range: [low, high], pixels: values.map((value) => (length * (value - low)) / (high - low)) };
}

// Put each label in the nearest place that is inside the plot and covers no point or other label.
function labels(points, x, y) {
  const ruler = Object.assign(element("canvas").getContext("2d"), { font: `12px ${FONT}` });
  // A label keeps well away from the other points, so that it cannot be taken for theirs.
  const taken = points.map((_, i) => ({ x: x.pixels[i], y: y.pixels[i], half: 20 }));
  const isInside = (box) => box.x >= box.half && box.x + box.half <= x.length && box.y >= 8 && box.y + 8 <= y.length;
  const covers = (box, other) => Math.abs(box.x - other.x) <= box.half + other.half && Math.abs(box.y - other.y) < 16;
  return points.map((point, i) => {
    const half = ruler.measureText(nameOf(point)).width / 2 + 2;
    const rises = [...Array(30).keys()].flatMap((step) => [8 * step, -8 * step]);
    const places = rises.flatMap((rise) => [half + 8, -half - 8, 0].map((side) => ({ x: x.pixels[i] + side, y: y.pixels[i] + rise, half })));
    const others = taken.with(i, { ...taken[i], half: 4 });
    const box = places.find((place) => isInside(place) && !others.some((other) => covers(place, other))) ?? places[0];
    taken.push(box);
    const line = { ax: box.x - x.pixels[i], ay: y.pixels[i] - box.y, arrowhead: 0, arrowwidth: 1, arrowcolor: "#999", standoff: 4 };
    return { text: plain(nameOf(point)), x: x.values[i], y: y.values[i], borderpad: 0, ...line };
  });
}

// Each filter offers only what the filters before it leave, so the selection is never empty.
function chosen() {
  let left = data.choices;
  data.filters.forEach(({ name, initial }, index) => {
    const possible = left.map((one) => one.options[index]);
    const value = [address.get(name), initial, possible[0]].find((wanted) => possible.includes(wanted));
    for (const option of selects[index].options) option.disabled = !possible.includes(option.value);
    selects[index].value = value;
    if (selects[index].length > 1) address.set(name, value);
    left = left.filter((one) => one.options[index] === value);
  });
  return left[0];
}

function showSelection(board, ranking, tasks) {
  const named = selects.filter((select, index) => select.length > 1 && (index < 2 || select.value !== "all"));
  const words = named.map((select) => select.selectedOptions[0].text);
  const selection = words.map((text, index) => (index ? text.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase()) : text)).join(", ");
  document.title = selection ? `${TITLE} – ${selection}` : TITLE;
  byId("answer").replaceChildren(element("strong", {}, selection && `${selection}: `), choice.answer);
  byId("status").textContent = `${board.status} ${ranking.remarks}`.trim();
  byId("ranking-legend").textContent = ranking.legend;
  byId("tasks-legend").textContent = board.legend;
  byId("pooled").hidden = !ranking.pooled;
  byId("pairs").hidden = !methodRows(ranking.winRates).length;
  showTable("ranking", ranking.table);
  showTable("win-rates", ranking.winRates, undefined, methodColumns(ranking.winRates));
  showTable("tasks", board.table, tasks, methodColumns(board.table));
  showPlots();
}

function showTask() {
  if (!task) return byId("task").close();
  byId("task-title").textContent = task.title;
  byId("task-about").textContent = task.about;
  if (!byId("task").open) byId("task").showModal();
  showTable("task-scores", task.details);
  byId("task").scrollTo(0, 0);
}

function show() {
  const before = { choice, task };
  choice = chosen();
  const board = data.boards[choice.board];
  const tasks = choice.tasks.map((index) => board.table.rows[index]);
  task = tasks.find((row) => row.name === address.get("task"));
  if (!task) address.delete("task");
  if (choice !== before.choice) showSelection(board, data.rankings[choice.ranking], tasks);
  if (choice !== before.choice || task !== before.task) showTask();
  sorters.forEach((sort) => sort());
}

function showAddress() {
  address = new URLSearchParams(location.hash.slice(1));
  show();
}

const selects = data.filters.map(({ name, label, options }) => {
  const onchange = () => go(name, select.value);
  const select = element("select", { onchange }, ...options.map(([value, text]) => new Option(text, value)));
  byId("filters").append(element("label", { hidden: options.length < 2 }, element("span", {}, label), select));
  return select;
});
showAddress();
byId("task").addEventListener("close", () => task && !byId("task").open && go("task", null));
addEventListener("hashchange", showAddress);
addEventListener("focusin", uncover);
addEventListener("DOMContentLoaded", showPlots);
addEventListener("resize", showPlots);
