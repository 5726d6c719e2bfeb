// The parts of a dataset's view. Each is made from the API's answers and from `reader`, the reader's own choices.
"use strict";

const FIRST_SHOWN = 8;
// A subset with this share of the reduct's skill is nearly as good. The terminal says the same.
const NEARLY = 0.95;

const card = (id, title, hint, ...parts) =>
  element(`section#${id}.card`, element("h2", title), hint && element("p.hint", hint), parts);
const named = (name) => element("bdi.name", name);
const stamp = (text) => element("span.stamp.quiet.small", text);
const notice = (text) => element("p.notice", text);
const tag = (text, kind, title) => element(`span.tag.${kind}`, { title }, text);
const item = (key, ...parts) => element("li", { "data-key": key }, parts);
const line = (left, right) => element("div.line", element("div.left", left), right);
const meter = (fill, text) =>
  element("div.meter", element("div.track", element("div", { style: `width: ${100 * Math.max(fill, 0)}%` })), element("span", text));

// Lists grow when asked, and never scroll inside the page. `total` counts also those that cannot be shown.
function capped(reader, id, items, toItem, { whenEmpty = "None.", which = "first", total = items.length } = {}) {
  const shown = items.slice(0, reader.shown[id] ?? FIRST_SHOWN);
  if (!total) return element("p.quiet", whenEmpty);
  return [
    element("ul", shown.map(toItem)),
    shown.length < total && element("p.more",
      element("span.quiet", `The ${which} ${number(shown.length)} of ${number(total)}.`),
      shown.length < items.length && element("button", { "data-more": id }, "Show more")),
  ];
}

function difference(added, removed) {
  const signed = (sign, kind, features) => [
    features.slice(0, MAX_NAMES).map((feature) => [element(`span.${kind}`, `${sign}\u00a0`, named(feature)), " "]),
    features.length > MAX_NAMES && element(`span.${kind}`, `and ${number(features.length - MAX_NAMES)} more `),
  ];
  return element("div.difference", signed("+", "added", added), signed("−", "removed", removed));
}

function facts(detail) {
  const { update } = detail;
  const fact = (name, value, beneath, title) =>
    element("div", { "data-key": name, title }, element("dt", name), element("dd", value), beneath && element("dd.beneath", beneath));
  return element("dl#facts",
    fact("Features", number(detail.features.length), update && `by ${update.method}`),
    update?.skill && fact("Skill", percent(update.skill.features, 1), `at event ${number(update.sequence)}`, GLOSSARY.Skill),
    fact("Rows", number(detail.rows), `${number(detail.labelled)} labelled`),
    fact("Events", number(detail.sequence), update?.skipped ? `${number(update.skipped)} skipped for unknown ids` : null),
    detail.last_event && fact("Last event", ago(detail.last_event), moment(detail.last_event)),
    fact("Updates", number(detail.version), update && `last at event ${number(update.sequence)}`),
  );
}

function alarms(detail, reader) {
  const alarm = (alert) => item(JSON.stringify([alert.kind, alert.features]),
    line(element("strong", alert.kind), stamp(`since ${when(alert)}`)), element("div", alert.text));
  const aside = detail.set_aside;
  const raised = (detail.raised ?? []).filter(({ kind }) => !(aside && kind === "set-aside"));
  return [
    aside && element("section#aside.alarm", element("h2", "Set aside"),
      element("p", "It failed, and applies no events until it is sent ", element("code", '{"op": "resume"}'),
        " or dropped. The figures are those of its last sound state. ",
        `Events that wait: ${number(aside.kept)}.`),
      element("p.quiet", aside.cause)),
    raised.length > 0 && element("section#raised.alarm",
      element("h2", `${count(raised.length, "alert")} raised`), capped(reader, "raised", raised, alarm)),
  ];
}

function notices({ update, dropped, notes }) {
  return element("div#notices", [
    ...(dropped ? ["This dataset was dropped."] : []),
    ...notes.map(sentence),
    ...(update ? update.notes : ["There has been no update yet. The first comes when labelled rows give a reduct, or on a report."]),
    update?.leaks.length && `Possible leak: the label follows almost perfectly from ${listed(update.leaks, " or ")} alone.`,
    update?.label_type === "numeric" && update.method !== "predictive" && "The label is a number, cut into quantile classes.",
  ].filter(Boolean).map(notice));
}

function timelineCard(timeline, { omitted }, reader) {
  const picker = (name, label, options) => options.length > 1 && element(`select#${name}`, { "aria-label": label },
    options.map((option) => element("option", { selected: option === timeline[name] && "" }, option)));
  const { features, stays, points, undated } = timeline;
  const caption = [
    "A bar is a feature's time in the reduct, and a dot its importance at an update.",
    points.length > MAX_MARKS && `Dots show where ${MAX_MARKS} updates or fewer are in view.`,
    timeline.outages.length && "Red marks an alert, until it is cleared.",
    features.length < stays.size && `${features.length} of ${count(stays.size, "feature")} are shown.`,
    omitted && `${count(omitted, "earlier update")} ${omitted === 1 ? "is" : "are"} not kept.`,
    undated && `Updates with no time are left out: ${number(undated)}.`,
  ];
  return element("section#timeline.card",
    line(element("h2", "Timeline"), element("div.controls",
      reader.zoom && element("button#unzoom", "Reset zoom"),
      picker("measure", "Measure", timeline.measures), picker("axis", "Axis", timeline.axes))),
    element("p#caption.hint", caption.filter(Boolean).join(" "), canZoom() && " Drag to zoom."),
    element("div#chart.chart", { role: "img", "aria-label": "The changes and alerts that are listed below, over time" }));
}

function reductCard(update, reader) {
  const standIns = new Map(Object.entries(update.stand_ins));
  const features = update.features.toSorted((a, b) => shareOf(update, b) - shareOf(update, a));
  const row = (feature) => item(feature,
    line([
      named(feature),
      update.firm?.includes(feature) && tag("firm", "added", GLOSSARY.Firm),
      update.core?.includes(feature) && tag("core", "quiet", GLOSSARY.Core),
      update.leaks.includes(feature) && tag("leak?", "warning"),
    ], meter(shareOf(update, feature) / (shareOf(update, features[0]) || 1), percent(shareOf(update, feature)))),
    standIns.get(feature)?.length > 0 &&
      element("div.quiet", { title: GLOSSARY["Stand-ins"] }, `could be replaced by ${listed(standIns.get(feature), " or ")}`));
  const ignored = Object.entries(update.ignored);
  return card("reduct", "Reduct", `The few columns that explain the label, by their importance at ${when(update)}.`,
    capped(reader, "reduct", features, row, { whenEmpty: `Empty. ${sentence(update.why || "no column is needed")}` }),
    ignored.length > 0 && element("details#ignored", element("summary", count(ignored.length, "ignored column")),
      capped(reader, "ignored", ignored, ([name, cause]) => item(name, line(named(name), element("span.quiet", cause))))));
}

function changesCard({ updates, omitted }, reader) {
  const changes = updates.filter(({ added, removed }) => added.length || removed.length).reverse();
  const row = (update) => item(update.version,
    line(difference(update.added, update.removed), stamp(when(update))), element("div.quiet", update.why));
  return card("changes", "Changes", omitted > 0 && `Of the ${count(updates.length, "update")} that are kept.`,
    capped(reader, "changes", changes, row, { which: "newest" }));
}

function alertsCard(answer, reader) {
  if (!answer) return card("alerts", "Alerts", null, element("p.warning", "They cannot be read."));
  const row = ([place, alert]) => item(answer.omitted + place,
    line([element("strong", alert.kind), tag(alert.state, alert.state === "raised" ? "removed" : "added")], stamp(when(alert))),
    element("div.quiet", alert.text));
  const total = answer.alerts.length + answer.omitted;
  return card("alerts", "Alerts", null, capped(reader, "alerts", [...answer.alerts.entries()].reverse(), row, { which: "newest", total }));
}

// A ranking and a curve come only with reports, and the reduct may have moved on since.
const reportAge = ({ report, update }) =>
  ` From the report at ${when(report)}${report.version < update.version ? "; the reduct has changed since" : ""}.`;

function rankingCard(detail, reader) {
  const { report } = detail;
  if (!report?.ranking?.length) {
    return detail.update.method === "predictive" && !detail.dropped && !report &&
      card("ranking", "Ranking and skill by size", null, element("p.quiet", "They come with a report. Send this dataset ", element("code", '{"op": "report"}'), "."));
  }
  const row = ({ feature, score }, place) => item(feature,
    line([element("span.place", place + 1), element(report.features.includes(feature) ? "strong" : "span", named(feature))],
      meter(score / (report.ranking[0].score || 1), score.toFixed(2))));
  const hint = "The reduct's columns are bold, and score 1 or more. The others score by how clearly each alone goes with the label.";
  return card("ranking", "Ranking", hint + reportAge(detail), capped(reader, "ranking", report.ranking, row));
}

// The smallest subset that is nearly as good as the reduct.
const enoughOf = (curve) => curve.find((step) => step.skill > 0 && step.skill >= NEARLY * curve.at(-1).skill) ?? curve.at(-1);

function curveCard(detail, reader) {
  const { curve } = detail.report;
  const [whole, enough] = [curve.at(-1), enoughOf(curve)];
  const without = (some, others) => some.filter((feature) => !others.includes(feature));
  const row = ({ features, skill }, i) => {
    const before = curve[i - 1]?.features ?? [];
    return item(features.length, line(
      [element("span.place", features.length), difference(without(features, before), without(before, features))],
      element("span", percent(skill, 1))));
  };
  return card("sizes", "Skill by size", `The best subset found of each size.${reportAge(detail)}`,
    enough !== whole && whole.skill > 0 && element("p#enough",
      `${percent(Math.min(enough.skill / whole.skill, 1))} of the skill of all ${number(whole.features.length)} with `,
      `${count(enough.features.length, "feature")}: ${listed(enough.features)}`),
    element("div#curve.chart", { role: "img", "aria-label": "The skill of each size that is listed below" }),
    capped(reader, "sizes", curve, row));
}

// `question` is for one dataset's rejections, or for all.
function rejectionsCard(question, reader, isOfAll) {
  const { answer, failure } = question;
  const row = ({ time, dataset, cause, where }) => item(`${time} ${where}`,
    element("div", isOfAll && element("strong", dataset === null ? "No dataset" : named(dataset), ": "), cause),
    element("div.quiet.small", `${moment(time)} · ${where}`));
  return card("rejections", answer?.total ? count(answer.total, "rejection") : "Rejections",
    isOfAll ? "Of all datasets, and of events that name none." : answer?.total > 0 && "Events that were refused, and changed nothing.",
    failure && element("p.warning", `${answer ? "This may be out of date" : "They cannot be read"}: ${failure.message}.`),
    !failure && !answer && element("p.quiet", "Counting…"),
    answer?.notes.map(sentence).map(notice),
    answer && capped(reader, "rejections", answer.rejections.toReversed(), row, { which: "newest", total: answer.total }));
}

const glossary = () => element("section#glossary", element("h2", "What the words mean"),
  element("dl", Object.entries(GLOSSARY).map(([word, meaning]) => element("div", element("dt", word), element("dd", meaning)))));
