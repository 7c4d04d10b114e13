// Shows what content.py computed. Text from the data is only ever set as text, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const collator = new Intl.Collator("en", { numeric: true });
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x"];
const LONGEST_LABEL = 24;
// For each table, the title of the column that it is sorted by, and +1 or -1.
const orders = new Map();

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Entries with no number go last, whichever the direction.
function compare(first, second, direction, asText) {
  const [a, b] = [first, second].map((text) => (asText ? NaN : parseFloat(text.replace("−", "-"))));
  if (isNaN(a) && isNaN(b)) return direction * collator.compare(first, second);
  return isNaN(a) || isNaN(b) ? isNaN(a) - isNaN(b) : direction * (a - b);
}

// `indices` chooses rows, and `open` makes a button of each row's name.
function showTable(id, table, hidden, { indices = [...table.cells.keys()], open } = {}) {
  const rows = indices.filter((row) => !hidden.includes(table.rows?.[row]));
  const columns = [...table.header.keys()].filter((column) => {
    const method = table.columns?.[column];
    return !method || (!hidden.includes(method) && rows.some((row) => table.cells[row][column][0] !== "not run"));
  });
  const lines = rows.map((row) => {
    const [[name, style], ...others] = columns.map((column) => table.cells[row][column]);
    const title = open ? element("button", { onclick: () => open(row) }, name) : name;
    const entries = others.map(([text, className]) => element("td", { className }, text));
    return element("tr", {}, element("th", { scope: "row", className: style }, title), ...entries);
  });
  const body = element("tbody", {}, ...lines);
  const heads = columns.map((column, position) => {
    const onclick = () => sort(position, heads[position].ariaSort === "ascending" ? -1 : 1);
    return element("th", { scope: "col" }, element("button", { onclick }, table.header[column]));
  });

  function sort(position, direction) {
    const text = (line) => line.children[position].textContent;
    body.append(...[...lines].sort((a, b) => compare(text(a), text(b), direction, position === 0)));
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[position].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    orders.set(id, [heads[position].textContent, direction]);
  }

  const [title, direction] = orders.get(id) ?? [];
  const sorted = heads.findIndex((head) => head.textContent === title);
  if (sorted >= 0) sort(sorted, direction);
  byId(id).replaceChildren(element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body));
}

function showTask(task, hidden) {
  byId("task-title").textContent = task.title;
  byId("task-about").textContent = task.about;
  showTable("task-scores", task.table, hidden);
  byId("task").showModal();
}

// Plotly reads tags and entities in any text.
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function shortened(label) {
  const characters = [...label];
  if (characters.length <= LONGEST_LABEL) return plain(label);
  const half = LONGEST_LABEL / 2;
  return plain(`${characters.slice(0, half).join("")}…${characters.slice(1 - half).join("")}`);
}

function plot(id, traces, { xaxis, yaxis, ...layout }) {
  const axis = { fixedrange: true, automargin: true, zeroline: false, gridcolor: "#e5e5e5" };
  const common = { font: { family: "system-ui, sans-serif" }, margin: { l: 10, r: 10, t: 10, b: 10 } };
  const axes = { xaxis: { ...axis, ...xaxis }, yaxis: { ...axis, ...yaxis } };
  const size = { width: byId(id).clientWidth, dragmode: false };
  Plotly.react(id, traces, { ...common, ...axes, ...size, ...layout }, { displayModeBar: false });
}

function showPlots() {
  const { board, ranking, hidden } = selected();
  const points = ranking?.points.filter((point) => !hidden.includes(point.method)) ?? [];
  byId("plots").hidden = !points.length;
  if (!points.length || !window.Plotly) return;
  const name = (point) => shortened(point.label) + point.mark;
  const hover = (point) => `${plain(point.label)}: ${point.rating}${point.seconds === null ? "" : `, ${point.seconds} s`}`;
  const title = { text: `Rating (${shortened(board.anchor)} = 1000)` };
  const reach = (end) => points.map((point) => (point[end] === null ? null : Math.abs(point[end] - point.rating)));
  const intervals = {
    mode: "markers",
    x: points.map((point) => point.rating),
    y: [...points.keys()],
    error_x: { array: reach("high"), arrayminus: reach("low"), width: 0, color: data.colours[0] },
    marker: { size: 8, color: data.colours[0], symbol: points.map((point) => (point.low === null ? "circle-open" : "circle")) },
    hovertext: points.map(hover),
    hoverinfo: "text",
  };
  plot("intervals", [intervals], {
    height: 70 + 28 * points.length,
    xaxis: { title, tickformat: "d" },
    yaxis: { tickvals: [...points.keys()], ticktext: points.map(name), range: [points.length - 0.5, -0.5], showgrid: false },
    shapes: [{ type: "line", x0: 1000, x1: 1000, yref: "paper", y0: 0, y1: 1, layer: "between", line: { color: "#777", width: 1, dash: "dash" } }],
  });
  const costs = points.map((point) => {
    const index = board.methods.indexOf(point.method);
    const marker = { size: 11, color: data.colours[index % data.colours.length], symbol: SYMBOLS[index % SYMBOLS.length] };
    return { mode: "markers", x: [point.seconds], y: [point.rating], name: name(point), marker, hovertext: hover(point), hoverinfo: "text" };
  });
  const narrow = byId("costs").clientWidth < 480;
  const below = { orientation: "h", yref: "container", y: 0, yanchor: "bottom" };
  plot("costs", costs, {
    height: narrow ? 290 + 19 * points.length : Math.max(330, 70 + 28 * points.length),
    xaxis: { title: { text: "Seconds a run" }, type: "log", nticks: 6, tickformat: "~r" },
    yaxis: { title, tickformat: "d" },
    showlegend: true,
    legend: { itemclick: false, itemdoubleclick: false, ...(narrow ? below : {}) },
  });
}

function selected() {
  const options = selects.map((select) => select.selectedIndex);
  const reading = options.pop();
  const choice = data.choices[options.join()];
  const [board, ranking] = [data.boards[choice?.board], data.rankings[choice?.ranking]];
  return { board, ranking, tasks: choice?.tasks, reading, hidden: data.hidden[reading] };
}

function show() {
  const { board, ranking, tasks, reading, hidden } = selected();
  byId("selection").hidden = !ranking;
  byId("answer").textContent = ranking ? ranking.answers[reading] : "No task matches these filters.";
  if (!ranking) return;
  byId("status").textContent = board.status;
  byId("ranking-legend").textContent = ranking.legend;
  byId("tasks-legend").textContent = board.legend;
  byId("pairs").hidden = !ranking.winRates.cells.length;
  showTable("ranking", ranking.table, hidden);
  showTable("win-rates", ranking.winRates, hidden);
  showTable("tasks", board.table, hidden, { indices: tasks, open: (row) => showTask(board.tasks[row], hidden) });
  showPlots();
}

const selects = data.filters.map(({ label, options, initial }) => {
  const select = element("select", { onchange: show }, ...options.map((text) => new Option(text)));
  select.selectedIndex = initial;
  byId("filters").append(element("label", { hidden: options.length < 2 }, element("span", {}, label), select));
  return select;
});
byId("notes").append(...data.notes.map((note) => element("li", {}, note)));
show();
addEventListener("DOMContentLoaded", showPlots);
addEventListener("resize", showPlots);
