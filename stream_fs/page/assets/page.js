// Follows the address and the reader, asks the source, and keeps the page like its view.
"use strict";

const byId = (id) => document.getElementById(id);
const embedded = JSON.parse(byId("data").textContent);
const source = embedded ? reportSource(embedded) : liveSource();
const question = () => new Question(source.isLive, render);
const state = {
  source, list: question(), dataset: question(), rejections: question(), allRejections: question(), filter: "", reader: null,
};

function render() {
  const { list, dataset, reader } = state;
  const datasets = list.answer?.datasets ?? [];
  if (!reader.address && datasets.length) {
    // The address names the dataset, so that going back or reloading finds the same one.
    history.replaceState(null, "", linkTo((datasets.find(({ dropped }) => !dropped) ?? datasets[0]).name));
    return navigate();
  }
  const { answer } = dataset;
  const timeline = answer?.updates.updates.length ? currentTimeline(answer, reader) : null;
  const charts = [...document.querySelectorAll(".chart")];
  patch(byId("page"), pageView(state, timeline));
  for (const chart of charts) if (!chart.isConnected) Plotly.purge(chart);
  document.title = reader.name === null ? "stream-fs" : `${titleOf(source, reader.name)} · stream-fs`;
  if (timeline) showTimeline(byId("chart"), timeline);
  if (answer && hasCurve(answer.detail)) {
    const { curve } = answer.detail.report;
    draw(byId("curve"), curve, () => curveFigure(curve, enoughOf(curve)));
  }
}

// Most polls bring nothing new, and a history may be long.
function currentTimeline(answer, reader) {
  const { detail, updates, alerts } = answer;
  const inputs = JSON.stringify([updates.last, updates.omitted, alerts?.last, detail.sequence, reader.measure, reader.axis]);
  if (reader.timeline?.inputs !== inputs) reader.timeline = { ...timelineOf(answer, reader), inputs };
  return reader.timeline;
}

function showTimeline(chart, timeline) {
  const { reader } = state;
  const isNew = !chart.drawn;
  const zoom = reader.zoom?.axis === timeline.axis ? reader.zoom.range : null;
  draw(chart, [timeline.inputs, zoom], () => timelineFigure(timeline, zoom, chart.clientWidth));
  if (!isNew) return;
  chart.on("plotly_relayout", () => {
    const { autorange, range, type } = chart.layout.xaxis;
    reader.zoom = autorange ? null : { axis: type === "date" ? "dates" : "events", range: [...range] };
    setTimeout(render);  // Once Plotly is done with the drag.
  });
}

function navigate() {
  const name = new URLSearchParams(location.hash.slice(1)).get("dataset");
  state.reader = { address: location.hash, name, shown: {}, measure: null, axis: null, zoom: null, timeline: null };
  state.dataset.ask(name !== null && ((signal, held) => source.dataset(name, held, signal)));
  state.rejections.ask(name !== null && ((signal) => source.rejections(name, signal)));
  render();
}

const listDatasets = () => state.list.refine((signal) => source.datasets(state.filter, signal));

addEventListener("hashchange", navigate);
addEventListener("resize", render);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", render);
addEventListener("input", ({ target }) => {
  if (target.id === "filter") {
    state.filter = target.value;
    listDatasets();
  } else {
    state.reader[target.id] = target.value;
    render();
  }
});
addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  const { reader } = state;
  const { more } = target.dataset;
  if (more) reader.shown[more] = 5 * (reader.shown[more] ?? FIRST_SHOWN);
  else reader.zoom = null;
  render();
});

listDatasets();
state.allRejections.ask((signal) => source.rejections(null, signal));
navigate();
// Time passes even while no answer comes.
if (source.isLive) setInterval(render, Question.POLL_MS);
