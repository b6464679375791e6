"use strict";
// Draws the charts that charts.go and timeline.go describe. Foreign text only ever goes into textContent.

const data = JSON.parse(document.getElementById("data").textContent);
const tip = document.getElementById("tip");
const plots = new Set();
const dashes = [[], [7, 4], [2, 3], [10, 3, 2, 3], [14, 5], [2, 7]];

const themed = name => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const sideColor = side => `side${side % 6}`;
const isSquare = side => side % 2 === 1;
const dashOf = series => dashes[series.dash % dashes.length];
const figureOf = v => v.toLocaleString("en", Math.abs(v) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
const extent = values => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function paintMark(mark, side) {
  mark.style.color = `var(--${sideColor(side)})`;
  mark.classList.toggle("square", isSquare(side));
}

// Each scale gives the range for values from low to high, and uPlot's settings.
const scales = {
  zero: { range: (_, high) => [0, 1.08 * high || 1] },
  fitted: { range: (low, high) => [Math.max(0, 0.98 * low - (high - low) / 6), 1.02 * high + (high - low) / 12] },
  signed: {
    range: (low, high) => [Math.min(low, -1) - (high - low) / 10, Math.max(high, 1) + (high - low) / 10],
    tick: v => (v > 0 ? "+" : "") + figureOf(v),
  },
  doubling: {
    range: (low, high) => [low / 1.3, high * 1.3],
    scale: { distr: 3, log: 2 },
    splits: () => Array.from({ length: 26 }, (_, power) => 2 ** power),
    tick: v => (v % 1024 ? `${v}` : `${v / 1024}k`),
  },
  nines: {
    range: (_, high) => [0, 1.03 * high || 1],
    splits: () => [Math.log10(2), 1, 2, 3, 4, 5, 6, 7, 8],
    tick: v => `p${+(100 - 100 / 10 ** v).toFixed(6)}`,
  },
};

function axisOf(axis, size) {
  const { splits, tick = v => v.toLocaleString("en", { maximumFractionDigits: 4 }) } = scales[axis.scale];
  const font = `12px ${getComputedStyle(document.body).fontFamily}`;
  return {
    label: axis.unit ? `${axis.title} (${axis.unit})` : axis.title, font, labelFont: font, labelSize: 20, size, gap: 6,
    stroke: () => themed("faint"), grid: { stroke: () => themed("rule"), width: 1 }, ticks: { show: false },
    ...(splits && { filter: (_, ticks) => ticks, splits: (_, __, low, high) => splits().filter(v => v >= low && v <= high) }),
    values: (_, ticks) => ticks.map(v => (v == null ? "" : tick(v))),
  };
}

function newFigure(parent, title, hint) {
  const figure = add(parent, "figure");
  const caption = add(figure, "figcaption");
  add(caption, "b", { textContent: title });
  add(caption, "p", { className: "faint", textContent: hint });
  return figure;
}

// newPlot fills a figure. Dragging zooms and a double click goes back; describe gives the text under the pointer.
function newPlot(figure, { height, axes, xScale, xRange, yScale, series, values, draw, describe }) {
  const holder = add(figure, "div");
  const plot = new uPlot({
    mode: 2, width: 400, height, padding: [12, 14, 0, 0], legend: { show: false }, axes,
    scales: { x: { time: false, auto: false, min: xRange[0], max: xRange[1], range: (_, low, high) => [low, high], ...xScale }, y: yScale },
    series: [{}, ...series.map(s => ({ facets: [{ scale: "x", auto: false }, { scale: "y", auto: false }], ...s }))],
    cursor: { x: false, y: false, points: { show: false }, dataIdx: () => null, drag: { x: true, y: false, dist: 4 }, bind: { dblclick: () => null } },
    hooks: { draw: [draw] },
  }, [null, ...values], holder);
  plot.over.ondblclick = () => plot.setScale("x", { min: xRange[0], max: xRange[1] });
  plot.over.onmouseleave = () => (tip.hidden = true);
  plot.over.onmousemove = event => {
    const box = plot.over.getBoundingClientRect();
    tip.textContent = describe(plot, event.clientX - box.left, event.clientY - box.top);
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
  };
  plot.fit = () => holder.clientWidth !== plot.width && plot.setSize({ width: holder.clientWidth, height });
  plots.add(plot);
}

function addLegend(figure, allSeries) {
  const legend = add(figure.firstChild, "div", { className: "legend" });
  for (const series of new Map(allSeries.map(s => [`${s.side} ${s.name}`, s])).values()) {
    const key = add(legend, "span");
    if (allSeries.some(s => s.dash > 0)) {
      key.innerHTML = `<svg width="28" height="8"><path d="M0 4h28" stroke-width="2" stroke-dasharray="${dashOf(series)}"/></svg>`;
      key.firstChild.style.stroke = `var(--${sideColor(series.side)})`;
    } else {
      paintMark(add(key, "i", { className: "mark" }), series.side);
    }
    key.append(series.name);
  }
}

function drawChart(parent, chart) {
  const figure = newFigure(parent, chart.title, chart.hint);
  addLegend(figure, chart.series);
  const points = chart.series.flatMap(series => series.points.map(point => ({ ...point, series })));
  const rangeOf = name => scales[chart[name].scale].range(...extent(points.map(p => p[name])));
  const place = (plot, point, inCanvas) => [plot.valToPos(point.x, "x", inCanvas), plot.valToPos(point.y, "y", inCanvas)];
  const said = (axis, v) => (axis.unit ? `\n${axis.title}: ${figureOf(v)} ${axis.unit}` : "");
  const isCurve = chart.x.scale === "nines";
  newPlot(figure, {
    height: 250, axes: [axisOf(chart.x, 26), axisOf(chart.y, 52)],
    xScale: scales[chart.x.scale].scale, xRange: rangeOf("x"), yScale: { range: rangeOf("y") },
    values: chart.series.map(s => [s.points.map(p => p.x), s.points.map(p => p.y)]),
    series: chart.series.map(s => ({
      stroke: () => themed(sideColor(s.side)), fill: () => themed(sideColor(s.side)),
      width: chart.y.scale === "signed" ? 1 : 2, dash: dashOf(s).map(length => length * devicePixelRatio),
      paths(plot) {
        const stroke = new Path2D(), fill = new Path2D(), clip = new Path2D();
        const radius = (s.points.length > 30 ? 2.5 : 4) * devicePixelRatio;
        clip.rect(plot.bbox.left - radius, 0, plot.bbox.width + 2 * radius, plot.bbox.top + plot.bbox.height + radius);
        for (const [x, y] of s.points.map(point => place(plot, point, true))) {
          stroke.lineTo(x, y);
          if (!isCurve || s.points.length === 1) fill.roundRect(x - radius, y - radius, 2 * radius, 2 * radius, isSquare(s.side) ? 0 : radius);
        }
        return { stroke, fill, clip, flags: 0 };
      },
    })),
    draw(plot) {
      if (!chart.labelled) return;
      const { ctx } = plot, written = [];
      ctx.save();
      Object.assign(ctx, { fillStyle: themed("faint"), textAlign: "right", textBaseline: "bottom" });
      for (const point of points.filter(p => p.series.side === chart.series[0].side)) {
        const [x, y] = place(plot, point, true), width = ctx.measureText(point.label).width;
        const crowded = written.some(([otherX, otherY]) => Math.abs(x - otherX) < 1.3 * width && Math.abs(y - otherY) < 20 * devicePixelRatio);
        if (crowded || x < plot.bbox.left) continue;
        written.push([x, y]);
        ctx.fillText(point.label, Math.max(x - 6 * devicePixelRatio, plot.bbox.left + width), y - 3 * devicePixelRatio);
      }
      ctx.restore();
    },
    describe(plot, left, top) {
      const distances = points.map(point => place(plot, point)).map(([x, y]) => Math.hypot(x - left, y - top));
      const [nearest] = extent(distances), point = points[distances.indexOf(nearest)];
      return nearest > 40 ? "" : `${point.series.name}\n${point.label}${said(chart.y, point.y)}${said(chart.x, point.x)}`;
    },
  });
}

// requestsOf unpacks a timeline into seconds, and gives each request the first lane that is free.
function requestsOf(timeline) {
  const busyUntil = [], rounding = 2;
  let start = 0;
  return timeline.steps.map((step, i) => {
    start += step;
    const free = busyUntil.findIndex(time => time <= start + rounding), lane = free < 0 ? busyUntil.length : free;
    busyUntil[lane] = start + timeline.lengths[i];
    return { lane, start: start / 1e4, first: (start + timeline.waits[i]) / 1e4, end: busyUntil[lane] / 1e4, error: timeline.failures[i] };
  });
}

function drawTimeline(parent, timeline, requests, seconds) {
  const some = requests.length < timeline.total ? `The first ${figureOf(requests.length)} of ` : "";
  const figure = newFigure(parent, `Requests of ${timeline.name}`,
    `${some}${figureOf(timeline.total)} requests, rounds end to end. Solid is the wait for the first chunk, pale the stream, red a failure. Drag to zoom.`);
  figure.className = "wide";
  const lanes = extent(requests.map(r => r.lane))[1] + 1;
  newPlot(figure, {
    height: 60 + Math.min(Math.max(14 * lanes, 40), 220), xRange: [0, seconds], yScale: { range: [0, lanes] }, series: [{ paths: () => null }], values: [[[0], [0]]],
    axes: [{ ...axisOf({ title: "time", unit: "s", scale: "zero" }, 26), grid: { show: false } },
      { ...axisOf({ title: "in flight", scale: "zero" }, 52), grid: { show: false }, splits: () => [0, lanes] }],
    draw(plot) {
      const { ctx, bbox } = plot, { min, max } = plot.scales.x, pitch = bbox.height / lanes;
      const at = time => bbox.left + (bbox.width * (Math.min(Math.max(time, min), max) - min)) / (max - min);
      const visible = requests.filter(r => r.end >= min && r.start <= max);
      const paint = (color, alpha, which, from, to) => {
        Object.assign(ctx, { fillStyle: themed(color), globalAlpha: alpha });
        for (const r of visible.filter(which)) {
          ctx.fillRect(at(r[from]), bbox.top + bbox.height - (r.lane + 0.9) * pitch, Math.max(at(r[to]) - at(r[from]), r.error ? 2 : 0), 0.8 * pitch);
        }
      };
      ctx.save();
      paint(sideColor(timeline.side), 0.3, r => !r.error, "first", "end");
      paint(sideColor(timeline.side), 1, r => !r.error, "start", "first");
      paint("bad", 1, r => r.error, "start", "end");
      ctx.fillStyle = themed("faint");
      for (const time of timeline.rounds.map(t => t / 1e4).filter(t => t > min && t < max)) ctx.fillRect(Math.round(at(time)) - 1, bbox.top - 6, 1, bbox.height + 6);
      ctx.restore();
    },
    describe(plot, left, top) {
      const time = plot.posToVal(left, "x"), lane = Math.floor(plot.posToVal(top, "y"));
      const r = requests.find(r => r.lane === lane && r.start <= time && time <= r.end);
      if (!r) return "";
      const round = timeline.rounds.findLastIndex(begin => begin / 1e4 <= r.start) + 1;
      return `Round ${round}\n${r.error ?? `TTFT: ${figureOf(1000 * (r.first - r.start))} ms`}\nended after ${figureOf(1000 * (r.end - r.start))} ms`;
    },
  });
}

function showCell(shown) {
  const holder = document.getElementById("cell");
  holder.style.minHeight = `${holder.offsetHeight}px`; // or the page would jump
  for (const plot of plots) {
    if (holder.contains(plot.root) && plots.delete(plot)) plot.destroy();
  }
  holder.replaceChildren();
  shown.charts.forEach(chart => drawChart(holder, chart));
  const timelines = shown.timelines ?? [], requests = timelines.map(requestsOf);
  const seconds = extent(requests.flat().map(r => r.end))[1] || 1;
  timelines.forEach((timeline, i) => drawTimeline(holder, timeline, requests[i], seconds));
  holder.style.minHeight = "";
  data.cells.forEach((cell, i) => (document.getElementById("cells").children[i].ariaPressed = cell === shown));
  fitAll();
}

function fitAll() {
  plots.forEach(plot => plot.fit());
}

document.querySelectorAll("[data-side]").forEach(mark => paintMark(mark, +mark.dataset.side));
data.overall.forEach(chart => drawChart(document.getElementById("overall"), chart));
if (data.cells) {
  data.cells.forEach(cell => add(document.getElementById("cells"), "button", { textContent: cell.name, onclick: () => showCell(cell) }));
  showCell(data.cells.at(-1));
}
fitAll();
addEventListener("resize", fitAll);
matchMedia("(prefers-color-scheme: dark)").onchange = () => plots.forEach(plot => plot.redraw());
