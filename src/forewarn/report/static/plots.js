// Draws a figure (see figures.py) as plots that share their time axis, zoom and cursor.
//
//   figure: {zone, rows, x, gaps, bands: {kind: [[from, to]]}, panels}
//   panel:  {title, unit, lines, group?, height?, level?, log?}
//           group: a heading above the panel; level: a dashed limit; log: compress large values
//   line:   {label, role, mean, low?, high?, mirror?, colour?}
//
// forewarn.plots(element, figure) returns {update(figure), zoom(from, to), reset(), destroy()},
// and the element fires "zoom" with the range shown. Elements marked data-figure draw themselves.
"use strict";
window.forewarn = window.forewarn || {};
(() => {
  const ROLES = {
    actual: { colour: "#1b4f8a", width: 1 },
    expected: { colour: "#ef9a2e", width: 2.2 },
    residual: { colour: "#a3b1c0", width: 1 },
    average: { colour: "#1b4f8a", width: 1.6 },
    score: { colour: "#1b4f8a", width: 1.3 },
    limit: { colour: "#d4574d", width: 1 },
  };
  const BANDS = {
    healthy: ["Healthy span", "#e6f4ec"],
    suspect: ["Suspect, left out", "#cfe6f5"],
    faulty: ["Known fault", "#f3e2f3"],
    off: ["Off", "#e4e7ea"],
    no_data: ["No data for a watched tag", "#e2dcf3"],
    unfamiliar: ["Unfamiliar", "#fcedc4"],
    alarm: ["Alarm", "#fce3e0"],
  };
  const BREAK = ["Long gap, shortened", "#c9cfd6"];
  const AXIS = {
    stroke: "#5a6673",
    font: '12px "Segoe UI", "Helvetica Neue", Roboto, Arial, sans-serif',
    grid: { stroke: "rgba(23,33,43,0.07)", width: 1 },
    ticks: { show: false },
    filter: (_, ticks) => ticks,
  };
  const DAY = 864e5;
  const DATE = "\n{YYYY}-{MM}-{DD}";
  // Per tick spacing: the usual label, then what is added at a new year, month and day.
  const TICKS = [
    [365 * DAY, "{YYYY}", null, null, null, null, null, null, 1],
    [28 * DAY, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
    [DAY, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
    [6e4, "{HH}:{mm}", DATE, DATE, DATE, null, null, null, 1],
    [1e3, "{HH}:{mm}:{ss}", DATE, DATE, DATE, null, null, null, 1],
    [1, "{mm}:{ss}.{fff}", DATE, DATE, DATE, null, null, null, 1],
  ];
  const PRINT_WIDTH = 680;
  let figures = 0;

  const number = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 7 });
  const tick = (value) => (Math.abs(value) >= 1e7 ? value.toExponential(2) : number(value));

  function add(parent, tag, className, text) {
    const element = parent.appendChild(document.createElement(tag));
    if (className) element.className = className;
    if (text) element.textContent = text;
    return element;
  }

  function key(parent, label, style) {
    const entry = add(parent, "span", "key");
    Object.assign(add(entry, "i").style, style);
    return add(entry, "span", "", label);
  }

  function showX(figure, x) {
    if (figure.rows) return `row ${number(Math.round(x))}`;
    const options = { timeZone: figure.zone || "UTC" };
    return new Date(x).toLocaleString("sv-SE", options).replace(/:00$/, "");
  }

  // Where long gaps would take up much of the axis, each is shortened to a sliver.
  function shortenGaps({ x, gaps }) {
    const whole = x[x.length - 1] - x[0];
    const length = ([from, to]) => to - from;
    const total = (spans) => spans.reduce((sum, span) => sum + length(span), 0);
    const all = gaps.map((i) => [x[i - 1], x[i]]);
    const covered = whole - total(all);
    const longest = all.filter((span) => length(span) > covered / 10).sort((a, b) => length(b) - length(a));
    let breaks = longest.slice(0, 20).sort((a, b) => a[0] - b[0]);
    if (total(breaks) < 0.3 * whole || covered <= 0) breaks = [];
    const sliver = Math.min((whole - total(breaks)) / 150, ...breaks.map(length));
    const convert = (from, to) => (value) =>
      from.reduce((moved, span, at) => {
        const passed = Math.min(Math.max((value - span[0]) / length(span), 0), 1);
        return moved + passed * (length(to[at]) - length(span));
      }, value);
    const short = breaks.map(([from], at) => {
      const start = from - total(breaks.slice(0, at)) + at * sliver;
      return [start, start + sliver];
    });
    return { breaks, forward: convert(breaks, short), back: convert(short, breaks) };
  }

  // Ticks for each stretch between breaks, without those that would crowd their neighbour.
  function ticksBetween(breaks, usual, plot, axis, min, max, ...more) {
    if (!breaks.length) return usual(plot, axis, min, max, ...more);
    const edges = [min, ...breaks.flat(), max].map((x) => Math.min(Math.max(x, min), max));
    const ticks = [];
    for (let i = 0; i < edges.length; i += 2) {
      for (const x of edges[i] < edges[i + 1] ? usual(plot, axis, edges[i], edges[i + 1], ...more) : []) {
        const clear = !ticks.length || plot.valToPos(x, "x") - plot.valToPos(ticks[ticks.length - 1], "x") > 60;
        if (clear && x <= edges[i + 1]) ticks.push(x);
      }
    }
    return ticks;
  }

  function drawBands(plot, bands, breaks) {
    const { ctx, bbox } = plot;
    const fill = (spans, colour, height = bbox.height) => {
      ctx.fillStyle = colour;
      for (const span of spans || []) {
        const [from, to] = span.map((x) => plot.valToPos(x, "x", true));
        const left = Math.max(from, bbox.left);
        const right = Math.min(Math.max(to, from + 2 * uPlot.pxRatio), bbox.left + bbox.width);
        if (right > left) ctx.fillRect(left, bbox.top, right - left, height);
      }
    };
    ctx.save();
    for (const [kind, [, colour]] of Object.entries(BANDS)) fill(bands[kind], colour);
    fill(breaks, BREAK[1]);
    fill(bands.alarm, "#bf2e24", 3 * uPlot.pxRatio);
    ctx.restore();
  }

  // The visible stretches of a line, as [first, last] indices: broken at gaps and missing values.
  function runs(plot, figure, values) {
    const gaps = new Set(figure.gaps);
    const [from, to] = plot.series[0].idxs;
    const found = [];
    for (let i = Math.max(from - 1, 0); i <= Math.min(to + 1, values.length - 1); i++) {
      if (values[i] == null) continue;
      const run = found[found.length - 1];
      if (run && run[1] === i - 1 && !gaps.has(i)) run[1] = i;
      else found.push([i, i]);
    }
    return found;
  }

  function drawLines(plot, figure, panel) {
    const { ctx, bbox } = plot;
    const x = (i) => plot.valToPos(figure.x[i], "x", true);
    const y = (value) => Math.max(-1e4, Math.min(1e4, plot.valToPos(value, "y", true)));
    const pen = (line) => {
      const { colour, width, dash = [] } = { ...ROLES[line.role], ...line };
      ctx.strokeStyle = ctx.fillStyle = colour;
      ctx.lineWidth = width * uPlot.pxRatio;
      ctx.setLineDash(dash.map((length) => length * uPlot.pxRatio));
      ctx.beginPath();
    };
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    ctx.lineJoin = "bevel";
    for (const line of panel.lines.filter((each) => each.low)) {
      pen(line);
      for (const [first, last] of runs(plot, figure, line.mean)) {
        ctx.moveTo(x(first), y(line.low[first]));
        for (let i = first; i <= last; i++) ctx.lineTo(x(i), y(line.high[i]));
        for (let i = last; i >= first; i--) ctx.lineTo(x(i), y(line.low[i]));
      }
      ctx.lineWidth = uPlot.pxRatio;
      ctx.globalAlpha = 0.2;
      ctx.fill();
      ctx.globalAlpha = 0.35;
      ctx.stroke();
      ctx.globalAlpha = 1;
    }
    // The broader expected line goes underneath, where it shows on both sides of the actual one.
    const depth = (line) => (line.role === "expected" ? 0 : 1);
    for (const line of [...panel.lines].sort((a, b) => depth(a) - depth(b))) {
      pen(line);
      const stretches = runs(plot, figure, line.mean);
      for (const sign of line.mirror ? [1, -1] : [1]) {
        for (const [first, last] of stretches) {
          // A lone reading becomes a short dash.
          ctx.moveTo(x(first) - (first === last ? 2 * uPlot.pxRatio : 0), y(sign * line.mean[first]));
          for (let i = first; i <= last; i++) ctx.lineTo(x(i), y(sign * line.mean[i]));
        }
      }
      ctx.stroke();
    }
    if (panel.level != null) {
      pen({ role: "limit", dash: [5, 3] });
      ctx.moveTo(bbox.left, y(panel.level));
      ctx.lineTo(bbox.left + bbox.width, y(panel.level));
      ctx.stroke();
    }
    ctx.restore();
  }

  function yRange(plot, panel) {
    const [from, to] = plot.series[0].idxs || [0, -1];
    let low = panel.level ?? Infinity;
    let high = panel.level ?? -Infinity;
    for (const line of panel.lines) {
      // Raw residuals may run off the plot: their spikes would flatten the line that is judged.
      const spread = line.role !== "residual" && line.low;
      const [lows, highs] = spread ? [line.low, line.high] : [line.mean, line.mean];
      const shown = (values) => values.slice(from, to + 1).filter((value) => value != null);
      let [least, most] = [shown(lows), shown(highs)];
      if (line.role === "residual") {
        const sorted = least.sort((a, b) => a - b);
        const cut = Math.floor(sorted.length / 200);
        least = most = sorted.slice(cut, sorted.length - cut);
      }
      for (const value of least) low = Math.min(low, value);
      for (const value of most) high = Math.max(high, value);
      if (line.mirror) for (const value of most) low = Math.min(low, -value);
    }
    if (!(low <= high)) return [0, 1];
    if (panel.log) return [0, high * 1.25];
    const margin = (high - low || Math.abs(high) || 1) * 0.08;
    return [low - margin, high + margin];
  }

  function logTicks(_plot, _axis, _low, high) {
    const ticks = [0, 1];
    const factor = high < 15 ? 2 : 10 ** Math.ceil(Math.log10(high) / 4);
    while (ticks[ticks.length - 1] * factor <= high) ticks.push(ticks[ticks.length - 1] * factor);
    return ticks;
  }

  forewarn.plots = (element, figure) => {
    const sync = `figure-${figures++}`;
    let plots = [];
    let range = null;
    let gaps, bar, keys, readout, resetButton, layout;

    const whole = () => {
      const [first = 0, last = first] = [figure.x[0], figure.x[figure.x.length - 1]];
      return first < last ? [first, last] : [first - 1, last + 1];
    };

    function show(chosen) {
      range = chosen;
      const [min, max] = range || whole();
      for (const plot of plots) plot.batch(() => plot.setScale("x", { min, max }));
      resetButton.disabled = !range;
      const text = [min, max].map((x) => showX(figure, x));
      element.dispatchEvent(new CustomEvent("zoom", { detail: { from: min, to: max, text } }));
    }

    function draw(index) {
      const panel = () => figure.panels[index];
      const { group, title, unit, lines, height = 190, log } = panel();
      if (group) add(element, "h3", "", group);
      const box = add(element, "div", "plot");
      const head = add(box, "div", "plot-head");
      add(add(head, "b", "", title), "span", "unit", unit);
      const labels = lines.map((line) => {
        const { colour, dash } = { ...ROLES[line.role], ...line };
        return key(head, line.label, { borderTop: `2px ${dash ? "dashed" : "solid"} ${colour}` });
      });
      const showValues = ({ cursor: { idx } }) => {
        readout.textContent = idx == null ? "" : showX(figure, figure.x[idx]);
        panel().lines.forEach(({ label, mean, mirror }, at) => {
          const value = idx == null ? null : mean[idx];
          labels[at].textContent = value == null ? label : `${label} ${mirror ? "±" : ""}${number(value)}`;
        });
      };
      const select = (plot) => {
        const { left, width } = plot.select;
        plot.setSelect({ left: 0, width: 0 }, false);
        if (width > 4 && plot.cursor.event) show([left, left + width].map((at) => plot.posToVal(at, "x")));
      };
      const xAxis = figure.rows
        ? { values: (_, ticks) => ticks.map((x) => (x % 1 ? "" : number(x))), size: 24 }
        : { values: TICKS, size: 38 };
      const space = (_plot, _axis, min, max) => (80 * (gaps.forward(max) - gaps.forward(min))) / (max - min);
      const options = {
        width: element.clientWidth,
        height,
        ms: 1,
        tzDate: (x) => uPlot.tzDate(new Date(x), figure.zone || "Etc/UTC"),
        padding: [6, 22, 0, 0],
        legend: { show: false },
        cursor: {
          y: false,
          points: { show: false },
          sync: { key: sync, filters: { pub: (type) => !["mousedown", "mouseup"].includes(type) } },
          drag: { setScale: false },
          bind: { dblclick: () => () => show(null) },
        },
        scales: {
          x: { time: !figure.rows, distr: 100, fwd: (x) => gaps.forward(x), bwd: (x) => gaps.back(x) },
          y: { range: (plot) => yRange(plot, panel()), ...(log && { distr: 4, asinh: 0.5 }) },
        },
        axes: [
          { ...AXIS, space, gap: 3, ...xAxis },
          {
            ...AXIS,
            size: 62,
            space: 28,
            values: (_, ticks) => ticks.map(tick),
            ...(log && { splits: logTicks }),
          },
        ],
        series: [{}, { paths: () => null, points: { show: false } }],
        hooks: {
          drawClear: [(plot) => drawBands(plot, figure.bands, gaps.breaks)],
          draw: [(plot) => drawLines(plot, figure, panel())],
          setCursor: [showValues],
          setSelect: [select],
        },
      };
      const plot = new uPlot(options, [figure.x, figure.x], box);
      const usual = plot.axes[0].splits;
      plot.axes[0].splits = (...given) => ticksBetween(gaps.breaks, usual, ...given);
      return plot;
    }

    function clear() {
      for (const plot of plots) plot.destroy();
      element.replaceChildren();
    }

    function update(next) {
      figure = next;
      gaps = shortenGaps(figure);
      const titles = figure.panels.map((panel) => [panel.title, panel.lines.map((line) => line.label)]);
      if (layout === JSON.stringify(titles)) {
        for (const plot of plots) plot.setData([figure.x, figure.x], false);
      } else {
        layout = JSON.stringify(titles);
        clear();
        bar = add(element, "div", "plot-bar");
        keys = add(bar, "span");
        keys.style.display = "contents";
        readout = add(bar, "output");
        add(bar, "span", "screen-only", "Drag to zoom");
        resetButton = add(bar, "button", "", "Show all");
        resetButton.onclick = () => show(null);
        plots = figure.panels.map((_, index) => draw(index));
      }
      keys.replaceChildren();
      for (const [kind, [label, background]] of Object.entries(BANDS)) {
        if (figure.bands[kind]) key(keys, label, { background });
      }
      if (gaps.breaks.length) key(keys, BREAK[0], { background: BREAK[1] });
      show(range);
    }

    const resize = (width) => {
      for (const plot of plots) {
        if (width && width !== plot.width) plot.batch(() => plot.setSize({ width, height: plot.height }));
      }
    };
    const fit = () => resize(matchMedia("print").matches ? PRINT_WIDTH : element.clientWidth);
    const forPrint = () => resize(PRINT_WIDTH);
    const observer = new ResizeObserver(() => requestAnimationFrame(fit));
    update(figure);
    observer.observe(element);
    addEventListener("beforeprint", forPrint);
    addEventListener("afterprint", fit);
    return {
      update,
      zoom: (from, to) => show([from, to]),
      reset: () => show(null),
      destroy() {
        observer.disconnect();
        removeEventListener("beforeprint", forPrint);
        removeEventListener("afterprint", fit);
        clear();
      },
    };
  };

  for (const element of document.querySelectorAll("[data-figure]")) {
    element.plots = forewarn.plots(element, JSON.parse(element.querySelector("script").textContent));
  }
  addEventListener("beforeprint", () => {
    for (const folded of document.querySelectorAll("details")) folded.open = true;
  });
  // A button with data-zoom="[from, to]" shows that range in the page's first figure.
  for (const button of document.querySelectorAll("[data-zoom]")) {
    button.onclick = () => {
      const element = document.querySelector("[data-figure]");
      element.plots.zoom(...JSON.parse(button.dataset.zoom));
      element.scrollIntoView();
    };
  }
})();
