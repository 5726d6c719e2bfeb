// What all charts share, and a report's curve.
"use strict";

// Plotly reads some HTML in its labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const axisStyle = () => ({
  gridcolor: colour("line"), zeroline: false, automargin: true, ticks: "", ticklabelstandoff: 6, fixedrange: true,
});

// Calls `figure` only if `inputs`, the width or the colours have changed, since drawing ends a hover or a drag.
function draw(target, inputs, figure) {
  const drawn = JSON.stringify([inputs, target.clientWidth, colour("card")]);
  if (target.drawn === drawn || target.matches(":active")) return;
  target.drawn = drawn;
  const { traces, layout } = figure();
  const shared = {
    width: target.clientWidth,
    margin: { t: 8, r: 12, b: 40, l: 40 },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    font: { family: getComputedStyle(target).fontFamily, size: 12, color: colour("quiet") },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("quiet"), font: { color: colour("text") } },
    showlegend: false,
    dragmode: false,
  };
  Plotly.react(target, traces, { ...shared, ...layout }, { displayModeBar: false, showTips: false, doubleClick: "autosize" });
}

// `marked` is the step to stand out.
function curveFigure(curve, marked) {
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
  const layout = {
    height: 190,
    hovermode: "x",
    xaxis: { ...axisStyle(), title: { text: "features" }, tickformat: ",d", dtick: curve.length <= 15 ? 1 : undefined },
    yaxis: { ...axisStyle(), tickformat: "~%", rangemode: "tozero", nticks: 6 },
  };
  return { traces: [trace], layout };
}
