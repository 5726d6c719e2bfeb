// The timeline: a lane for each kind of alert and for each feature, above the skill or a measure.
"use strict";

const MAX_FEATURES = 40;
// Past this many in view, dots and shades would hide one another.
const MAX_MARKS = 150;
// As a share of what is in view.
const MAX_GAP = 0.1;
const NARROW_PX = 560;
const MEASURE_PX = 130;

// Dragging to zoom would take a finger's swipe from the page.
const canZoom = () => !matchMedia("(pointer: coarse)").matches;
const shareOf = (update, feature) => (Object.hasOwn(update.importance, feature) ? update.importance[feature] : 0);
const valueOf = (update, measure) => (measure === "skill" ? update.skill?.features : update.measure[measure]) ?? null;
const wrapped = (text) => shortened(text, 240).match(/.{1,44}(\s|$)|.{1,44}/gsu)?.map(plain).join("<br>") ?? "";

// What there is to draw, in events or in milliseconds. `chosen` has the reader's `measure` and `axis`, if any.
function timelineOf({ detail, updates: { updates }, alerts }, chosen) {
  const names = new Set(updates.flatMap((update) => [...(update.skill ? ["skill"] : []), ...Object.keys(update.measure)]));
  const isFlat = (name) => updates.every((update) => !valueOf(update, name));
  const measures = [...names].sort((a, b) => isFlat(a) - isFlat(b));
  const dated = updates.filter((update) => update.time);
  // A clock starts again after `clear`, and dates would then fold the timeline over.
  const isInOrder = dated.every((update, i) => i === 0 || Date.parse(dated[i - 1].time) <= Date.parse(update.time));
  const axes = updates.at(-1).time && isInOrder ? ["dates", "events"] : ["events"];
  const axis = axes.includes(chosen.axis) ? chosen.axis : axes[0];
  const placed = (messages) => messages
    .map((message) => ({ ...message, x: axis === "dates" ? Date.parse(message.time) : message.sequence }))
    .filter(({ x }) => !Number.isNaN(x));
  const [points, signals] = [placed(updates), placed(alerts?.alerts ?? [])];
  const end = Math.max(points.at(-1).x, signals.at(-1)?.x ?? -Infinity, axis === "events" ? detail.sequence : -Infinity);
  return {
    measures, measure: measures.includes(chosen.measure) ? chosen.measure : measures[0], axes, axis, points, end,
    undated: updates.length - points.length, outages: outagesOf(signals, end), ...staysOf(points, end),
  };
}

// Each alert, from when it was raised to when it was cleared.
function outagesOf(alerts, end) {
  const [outages, open] = [[], new Map()];
  for (const alert of alerts) {
    const key = JSON.stringify([alert.kind, alert.features]);
    if (open.has(key)) open.get(key).to = Math.max(open.get(key).from, alert.x);
    open.delete(key);
    if (alert.state === "raised") open.set(key, outages[outages.push({ alert, from: alert.x, to: end }) - 1]);
  }
  return outages;
}

// When each feature was in the reduct. Lanes go to those in it now, and then to those held longest.
function staysOf(points, end) {
  const [stays, held] = [new Map(), new Map()];
  points.forEach((point, i) => {
    const to = points[i + 1]?.x ?? end;
    for (const feature of point.features) {
      if (!stays.has(feature)) stays.set(feature, []);
      const last = stays.get(feature).at(-1);
      if (last?.to === point.x) last.to = to;
      else stays.get(feature).push({ from: point.x, to });
      held.set(feature, (held.get(feature) ?? 0) + to - point.x);
    }
  });
  const newest = points.at(-1);
  const current = new Set(newest.features);
  const rank = (a, b) =>
    current.has(b) - current.has(a) || shareOf(newest, b) - shareOf(newest, a) || held.get(b) - held.get(a);
  const shown = new Set([...stays.keys()].sort(rank).slice(0, MAX_FEATURES));
  return { stays, features: [...stays.keys()].filter((feature) => shown.has(feature)) };
}

// `zoom` is a range as Plotly gave it, or null.
function timelineFigure({ axis, points, end, outages, stays, features, measure }, zoom, width) {
  const isDated = axis === "dates";
  // Plotly would shift a number by the reader's time zone.
  const onAxis = (x) => (isDated ? new Date(x).toISOString().slice(0, -1) : x);
  const offAxis = (x) => (isDated ? axisMilliseconds(x) : x);
  const start = Math.min(points[0].x, outages[0]?.from ?? Infinity);
  const margin = Math.max((end - start) * 12 / width, isDated ? 1000 : 1);
  const [left, right] = zoom?.map(offAxis) ?? [start - margin, end + margin];
  const inView = points.filter(({ x }) => x >= left && x <= right);
  const isSparse = inView.length <= MAX_MARKS;

  const kinds = [...new Set(outages.map(({ alert }) => alert.kind))];
  const lanes = [...kinds, ...features];
  const laneColour = (lane) => colour(lane < kinds.length ? "removed" : "text");
  const bars = (name, spans, shade) => ({
    name, type: "scatter", mode: "lines", hoverinfo: "skip", line: { color: colour(shade), width: 14 },
    x: spans.flatMap(({ from, to }) => [onAxis(from), onAxis(to), null]),
    y: spans.flatMap(({ lane }) => [lane, lane, null]),
  });
  const dots = (name, marks, marker) => ({
    name, type: "scatter", mode: "markers", hovertemplate: "%{text}<extra></extra>",
    x: marks.map(({ x }) => onAxis(x)), y: marks.map(({ y }) => y), text: marks.map(({ text }) => text),
    marker: { opacity: 1, line: { width: 0 }, ...marker },
  });

  const shares = (isSparse ? inView : []).flatMap((point) => point.features.filter((feature) => features.includes(feature)).map((feature) => ({
    x: point.x, y: kinds.length + features.indexOf(feature), share: shareOf(point, feature),
    text: `${wrapped(feature)}<br>${percent(shareOf(point, feature))} important at ${when(point)}`,
  })));
  const raised = outages.map(({ alert, from }) => ({
    x: from, y: kinds.indexOf(alert.kind), text: `${wrapped(alert.text)}<br>raised at ${when(alert)}`,
  }));
  const measured = points.filter((point) => valueOf(point, measure) !== null).map((point) => {
    const y = valueOf(point, measure);
    return { x: point.x, y, text: `${measure === "skill" ? percent(y, 1) : Number(y.toPrecision(4))} at ${when(point)}` };
  });
  // A line across a long gap would show a slope that nobody measured.
  const followsGap = (i) => !(measured[i]?.x - measured[i - 1]?.x <= MAX_GAP * (right - left));
  const joined = measured.flatMap((mark, i) => (followsGap(i) ? [{ x: mark.x, y: null }, mark] : [mark]));
  const isMarked = ({ x }, i) => x >= left && x <= right && (isSparse || followsGap(i) || followsGap(i + 1));
  const traces = [
    bars("stays", features.flatMap((feature, i) => stays.get(feature).map((stay) => ({ ...stay, lane: kinds.length + i }))), "faint"),
    bars("outages", outages.map((outage) => ({ ...outage, lane: kinds.indexOf(outage.alert.kind) })), "alarm"),
    dots("importance", shares, { color: colour("accent"), size: shares.map(({ share }) => 3 + 11 * Math.sqrt(share)) }),
    dots("raised", raised, { color: colour("removed"), symbol: "diamond", size: 12 }),
    { ...dots("joined", joined), yaxis: "y2", mode: "lines", line: { color: colour("accent"), width: 1 } },
    { ...dots("measure", measured.filter(isMarked), { color: colour("accent"), size: 8 }), yaxis: "y2" },
  ];

  // On a phone the names go above their lanes, which then have the whole width.
  const isNarrow = width < NARROW_PX;
  const laneCount = Math.max(lanes.length, 1);
  const lanesHeight = laneCount * (isNarrow ? 42 : lanes.length > 16 ? 19 : 26);
  const height = lanesHeight + 34 + MEASURE_PX;
  const caption = (text, y, yref, color) => ({
    text, y, yref, x: 0, xref: "paper", xanchor: "left", yanchor: "bottom", showarrow: false, borderpad: 0, font: { color },
  });
  const shaded = outages.filter(({ from, to }) => to >= left && from <= right);
  const layout = {
    height: height + 48,
    hovermode: "closest",
    dragmode: canZoom() && "zoom",
    xaxis: {
      ...axisStyle(), anchor: "y2", fixedrange: false, range: [onAxis(left), onAxis(right)], nticks: isNarrow ? 5 : 12,
      ...(isDated
        ? { type: "date", title: { text: "the rows' own time, in UTC" } }
        : { type: "linear", title: { text: "events applied" }, tickformat: ",d", dtick: right - left < 10 ? 1 : undefined }),
    },
    yaxis: {
      ...axisStyle(), domain: [1 - lanesHeight / height, 1], showgrid: false, showticklabels: !isNarrow,
      range: isNarrow ? [laneCount - 0.7, -0.7] : [laneCount - 0.5, -0.5],
      tickvals: [...lanes.keys()],
      ticktext: lanes.map((name, lane) => `<span style="fill:${laneColour(lane)}">${plain(shortened(name, 28))}</span>`),
    },
    yaxis2: {
      ...axisStyle(), domain: [0, MEASURE_PX / height], nticks: 5, rangemode: "tozero", tickformat: measure === "skill" ? "~%" : "",
    },
    annotations: [
      { ...caption(measure ? `${plain(measure)}, known only at updates` : "", MEASURE_PX / height, "paper", colour("text")), yshift: 4 },
      ...(isNarrow ? lanes : []).map((name, lane) => ({ ...caption(plain(shortened(name, 36)), lane, "y", laneColour(lane)), yshift: 6 })),
    ],
    shapes: (shaded.length <= MAX_MARKS ? shaded : []).map(({ from, to }) => ({
      type: "rect", layer: "below", x0: onAxis(from), x1: onAxis(to), yref: "y2 domain", y0: 0, y1: 1,
      fillcolor: colour("alarm"), opacity: 0.3, line: { width: 0 },
    })),
  };
  return { traces, layout };
}

// Plotly leaves out the parts of a time that are zero.
function axisMilliseconds(text) {
  const [day, time = "00:00"] = text.split(/[ T]/);
  return Date.parse(`${day}T${time}Z`);
}
