// The timeline: a band for each feature while it is in the reduct, above the measure. And a report's curve.
"use strict";

const MAX_BANDS = 40;
const MAX_MARKERS = 300;

// Plotly reads some HTML in its labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, length) => ([...text].length > length ? [...text].slice(0, length - 1).join("") + "…" : text);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const shareOf = (point, feature) => (Object.hasOwn(point.importance, feature) ? point.importance[feature] : 0);

const axisStyle = () => ({ gridcolor: colour("line"), zeroline: false, automargin: true, ticks: "", ticklabelstandoff: 8 });

function draw(target, traces, layout) {
  target.style.height = `${layout.height}px`;
  const shared = {
    margin: { t: 10, r: 10, b: 46, l: 60 },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    font: { family: getComputedStyle(target).fontFamily, size: 12, color: colour("quiet") },
    showlegend: false,
  };
  Plotly.react(target, traces, { ...shared, ...layout }, { responsive: true, displayModeBar: false });
}

// The features that get a band, in order of arrival: those of the reduct, then those held longest.
function bandsOf(points, edges) {
  const held = new Map();
  points.forEach((point, i) => {
    for (const feature of point.features) held.set(feature, (held.get(feature) ?? 0) + edges[i + 1] - edges[i]);
  });
  const last = points.at(-1);
  const current = new Set(last.features);
  const rank = (a, b) =>
    current.has(b) - current.has(a) || shareOf(last, b) - shareOf(last, a) || held.get(b) - held.get(a);
  const shown = new Set([...held.keys()].sort(rank).slice(0, MAX_BANDS));
  return { bands: [...held.keys()].filter((feature) => shown.has(feature)), total: held.size };
}

function bandTrace(points, edges, bands) {
  const members = points.map((point) => new Set(point.features));
  return {
    type: "heatmap",
    x: edges,
    y: [...bands.keys()],
    z: bands.map((feature) => points.map((point, i) => (members[i].has(feature) ? shareOf(point, feature) : null))),
    text: bands.map((feature) => Array(points.length).fill(plain(shortened(feature, 80)))),
    hovertemplate: "%{text}: %{z:.0%}<extra></extra>",
    hoverongaps: false,
    ygap: 6,
    zauto: false,
    zmin: 0,
    zmax: points.at(-1).features.length > 10 ? 0.2 : 0.6,
    colorscale: [[0, colour("faint")], [1, colour("strong")]],
    showscale: false,
  };
}

function markerTrace(points, bands, change, symbol, verb) {
  const marks = points.flatMap((point) =>
    point[change].filter((feature) => bands.includes(feature)).map((feature) => ({ point, feature })));
  return {
    type: "scatter",
    mode: "markers",
    visible: marks.length <= MAX_MARKERS,
    x: marks.map(({ point }) => point.sequence),
    y: marks.map(({ feature }) => bands.indexOf(feature)),
    text: marks.map(({ feature }) => plain(shortened(feature, 80))),
    hovertemplate: `%{text} ${verb} at event %{x:,}<extra></extra>`,
    marker: { symbol, size: 10, color: colour(change), line: { width: 1, color: colour("card") } },
    cliponaxis: false,
  };
}

function measureTrace(points, measure) {
  return {
    type: "scatter",
    mode: points.length <= MAX_MARKERS ? "lines+markers" : "lines",
    yaxis: "y2",
    x: points.map((point) => point.sequence),
    y: points.map((point) => point.measure[measure] ?? null),
    hovertemplate: "%{y:.4~g} at event %{x:,}<extra></extra>",
    // The measure is known only at updates.
    line: { color: colour("accent"), width: 1.5, dash: points.length <= MAX_MARKERS ? "dot" : "solid" },
    marker: { size: 7 },
    cliponaxis: false,
  };
}

// Returns how many features have a band, and how many were ever in the reduct.
function drawTimeline(target, detail, measure) {
  // Updates at one event would have no width, so the last of them stands for all.
  const points = detail.points.filter((point, i, all) => all[i + 1]?.sequence !== point.sequence);
  const edges = points.map((point) => point.sequence);
  const margin = Math.max((edges.at(-1) - edges[0]) * 0.02, 1);
  edges.push(edges.at(-1) + margin);
  const { bands, total } = bandsOf(points, edges);

  const bandHeight = Math.max(bands.length, 1) * (bands.length > 16 ? 18 : 26);
  const plotHeight = bandHeight + 24 + 110;
  const axis = axisStyle();
  const layout = {
    height: plotHeight + 56,
    hovermode: "closest",
    uirevision: detail.name,
    xaxis: {
      ...axis, anchor: "y2", title: { text: "events applied" }, tickformat: ",d",
      range: [edges[0] - margin / 2, edges.at(-1)], dtick: edges.at(-1) - edges[0] < 10 ? 1 : undefined,
    },
    yaxis: {
      ...axis, domain: [1 - bandHeight / plotHeight, 1], range: [Math.max(bands.length, 1) - 0.5, -0.5],
      tickvals: [...bands.keys()], ticktext: bands.map((feature) => plain(shortened(feature, 28))),
      tickfont: { color: colour("text") }, showgrid: false, fixedrange: true,
    },
    yaxis2: {
      ...axis, domain: [0, 110 / plotHeight], title: { text: plain(measure) }, nticks: 5,
      rangemode: "tozero", fixedrange: true,
    },
  };
  const traces = [
    bandTrace(points, edges, bands),
    markerTrace(detail.points, bands, "added", "triangle-right", "entered"),
    markerTrace(detail.points, bands, "removed", "x", "left"),
    measureTrace(points, measure),
  ];
  draw(target, traces, layout);
  return { shown: bands.length, total };
}

// `marked` is the step to stand out.
function drawCurve(target, curve, marked) {
  const trace = {
    type: "scatter",
    mode: "lines+markers",
    x: curve.map((step) => step.features.length),
    y: curve.map((step) => step.skill),
    hovertemplate: "%{y:.1%} with %{x}<extra></extra>",
    line: { color: colour("accent"), width: 1.5 },
    marker: {
      size: curve.map((step) => (step === marked ? 13 : curve.length > 30 ? 4 : 7)),
      color: curve.map((step) => colour(step === marked ? "added" : "accent")),
      opacity: 1,
      line: { width: 0 },
    },
    cliponaxis: false,
  };
  const axis = { ...axisStyle(), fixedrange: true };
  draw(target, [trace], {
    height: 250,
    hovermode: "x",
    xaxis: { ...axis, title: { text: "features" }, tickformat: ",d", dtick: curve.length <= 15 ? 1 : undefined },
    yaxis: { ...axis, title: { text: "skill" }, tickformat: "~%", rangemode: "tozero", nticks: 6 },
  });
}
