// Fills the page from the data inside it, or else from the worker. Users' text only ever becomes text nodes.
"use strict";

const POLL_MS = 2000;
const MAX_LINKS = 1000;
const MAX_CHANGES = 100;
const MAX_NAMES = 12;
// A subset with this share of the reduct's skill is nearly as good. The terminal says the same.
const NEARLY = 0.95;

const byId = (id) => document.getElementById(id);
const embedded = JSON.parse(byId("data").textContent);
const number = (value) => value.toLocaleString("en-US");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const listed = (names, separator = ", ") =>
  names.slice(0, MAX_NAMES).join(separator) + (names.length > MAX_NAMES ? ` and ${number(names.length - MAX_NAMES)} more` : "");

let overview = { datasets: [], rejections: [], rejected: 0 };
let detail = null;
let shownRevision = null;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function table(headings, rows, whenEmpty) {
  if (!rows.length) return element("p", "quiet", whenEmpty);
  const line = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", ...[cell].flat())));
  return element("table", "", line("th", headings), ...rows.map((cells) => line("td", cells)));
}

function chosen() {
  const name = new URLSearchParams(location.hash.slice(1)).get("dataset");
  const { datasets } = overview;
  return datasets.find((entry) => entry.name === name)
    ?? datasets.find((entry) => entry.name === detail?.name)
    ?? datasets.find((entry) => entry.features !== null && !entry.dropped)
    ?? datasets[0];
}

function showDatasets() {
  const wanted = byId("filter").value.toLowerCase();
  const matches = overview.datasets.filter((entry) => entry.name.toLowerCase().includes(wanted));
  const current = chosen();
  const links = matches.slice(0, MAX_LINKS).map((entry) => {
    const link = element("a", "", element("span", "", entry.name));
    if (entry.rejected) link.append(element("span", "removed", "!"));
    link.append(element("span", "quiet", entry.dropped ? "dropped" : entry.features ?? "–"));
    link.href = `#${new URLSearchParams({ dataset: entry.name })}`;
    link.title = `${entry.name}: ${count(entry.features ?? 0, "feature")}, ${count(entry.rejected, "rejection")}`;
    if (entry === current) link.setAttribute("aria-current", "page");
    return link;
  });
  if (matches.length > MAX_LINKS) links.push(element("p", "quiet", `Filter to see ${number(matches.length - MAX_LINKS)} more.`));
  byId("datasets").replaceChildren(...links);
  byId("sidebar").hidden = byId("scope").hidden = overview.datasets.length < 2;
  byId("totals").textContent = `${count(overview.datasets.length, "dataset")}, ${count(overview.rejected, "rejection")}`;
}

function showFacts(update) {
  const facts = {
    Features: update.features.length, Rows: update.rows, Labelled: update.labelled, Events: update.sequence,
    Skipped: update.skipped, Version: update.version, Method: update.method, Label: update.label_type,
  };
  byId("facts").replaceChildren(...Object.entries(facts).map(([name, value]) =>
    element("div", "", element("dt", "", name), element("dd", "", number(value)))));
  const notices = [...update.notes];
  if (update.reason === "dropped") notices.unshift("This dataset was dropped.");
  if (update.leaks.length) notices.push(`Possible leak: the label follows almost perfectly from ${listed(update.leaks, " or ")} alone.`);
  if (update.label_type === "numeric" && update.method !== "predictive") notices.push("The label is a number, cut into quantile classes.");
  byId("notices").replaceChildren(...notices.map((notice) => element("p", "", notice)));
}

function pickTags(update, feature, standIns) {
  const tag = (text, className, title) => [Object.assign(element("span", `tag ${className}`, text), { title })];
  if (standIns.length) return tag(`one of ${number(standIns.length + 1)} equals`, "quiet", "A stand-in could replace it.");
  return update.firm?.includes(feature) ? tag("firm", "added", "It clearly helps, and no other column could replace it.") : [];
}

function showReduct(update) {
  const standIns = new Map(Object.entries(update.stand_ins));
  const features = [...update.features].sort((a, b) => shareOf(update, b) - shareOf(update, a));
  const rows = features.map((feature) => {
    const name = [feature, ...pickTags(update, feature, standIns.get(feature) ?? [])];
    if (update.core?.includes(feature)) name.push(element("span", "tag quiet", "core"));
    if (update.leaks.includes(feature)) name.push(element("span", "tag warning", "leak?"));
    const share = shareOf(update, feature);
    const bar = element("div", "");
    bar.style.width = `${(100 * share) / (shareOf(update, features[0]) || 1)}%`;
    const importance = element("div", "share", element("div", "track", bar), element("span", "", `${Math.round(100 * share)}%`));
    return [name, importance, element("span", "quiet", listed(standIns.get(feature) ?? []) || "–")];
  });
  byId("reduct").replaceChildren(table(["Feature", "Importance", "Stand-ins"], rows, `Empty. ${update.why}`));

  const ignored = Object.entries(update.ignored);
  const [summary, list] = byId("ignored").children;
  byId("ignored").hidden = !ignored.length;
  summary.textContent = count(ignored.length, "ignored column");
  list.replaceChildren(table(["Column", "Why"], ignored, ""));
}

function difference(added, removed) {
  const signed = (sign, features) => listed(features.map((feature) => `${sign}\u00a0${feature}`), " \u00a0");
  return [
    element("span", "added", signed("+", added)), " \u00a0".repeat(added.length > 0),
    element("span", "removed", signed("−", removed)),
  ];
}

function showCurve(update) {
  const curve = update.curve ?? [];
  byId("sizes").hidden = curve.length < 2;
  if (curve.length < 2) return;
  const whole = curve.at(-1);
  const enough = curve.find((step) => whole.skill > 0 && step.skill >= NEARLY * whole.skill) ?? whole;
  const share = Math.round(100 * Math.min(enough.skill / whole.skill, 1));
  byId("enough").textContent = enough === whole ? "" :
    `${share}% of the skill of all ${number(whole.features.length)} with ${count(enough.features.length, "feature")}: ${listed(enough.features)}`;
  const without = (some, others) => some.filter((feature) => !others.includes(feature));
  const rows = curve.map(({ features, skill }, i) => {
    const before = curve[i - 1]?.features ?? [];
    return [number(features.length), `${(100 * skill).toFixed(1)}%`, difference(without(features, before), without(before, features))];
  });
  byId("steps").replaceChildren(table(["Size", "Skill", "Best subset, against the line above"], rows, ""));
  drawCurve(byId("curve"), curve, enough);
}

function showChanges() {
  const changes = detail.points.filter((point) => point.added.length || point.removed.length);
  const rows = changes.slice(-MAX_CHANGES).reverse().map((point) => [
    number(point.sequence),
    [...difference(point.added, point.removed), element("div", "quiet", point.why)],
  ]);
  byId("changes").replaceChildren(table(["Event", "Change"], rows, "None."));
}

function showTimeline() {
  const picker = byId("measure");
  const measures = [...new Set([detail.latest, ...detail.points].flatMap((point) => Object.keys(point.measure)))];
  const measure = measures.includes(picker.value) ? picker.value : measures[0] ?? "";
  picker.replaceChildren(...measures.map((name) => new Option(name, name, false, name === measure)));
  picker.hidden = measures.length < 2;
  byId("chart").hidden = !detail.points.length;
  if (!detail.points.length) return;
  const { shown, total } = drawTimeline(byId("chart"), detail, measure);
  const caption = ["A stronger colour is a more important feature. Drag to zoom, double-click to reset."];
  if (shown < total) caption.push(`${shown} of ${count(total, "feature")} are shown.`);
  if (detail.points[0].version > 1) caption.push(`Starts at version ${number(detail.points[0].version)}.`);
  byId("caption").textContent = caption.join(" ");
}

function showRejections() {
  const { rejections, rejected } = byId("scope").value === "one" && detail ? detail : overview;
  const rows = rejections.map(({ where, dataset, cause }) => [where, dataset ?? "–", cause]).reverse();
  byId("rejections").replaceChildren(table(["Where", "Dataset", "Cause"], rows, "None."));
  byId("rejected").textContent = rejected > rows.length ? `The newest ${rows.length} of ${number(rejected)}.` : "";
}

function showDetail() {
  const update = detail?.latest;
  byId("name").textContent = detail?.name ?? "";
  byId("empty").hidden = Boolean(update);
  byId("dataset").hidden = !update;
  if (!update) return;
  showFacts(update);
  showReduct(update);
  showCurve(update);
  showChanges();
  showTimeline();
}

async function request(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

async function show() {
  const entry = chosen();
  showDatasets();
  if (entry?.revision !== shownRevision || entry?.name !== detail?.name) {
    const loaded = entry && (embedded
      ? embedded.details[overview.datasets.indexOf(entry)]
      : await request(`page/dataset?${new URLSearchParams({ name: entry.name })}`));
    if (entry?.name !== chosen()?.name) return;  // The user has moved on meanwhile.
    [detail, shownRevision] = [loaded, entry?.revision];
    showDetail();
  }
  showRejections();
}

function setStatus(text, className) {
  Object.assign(byId("status"), { textContent: text, className });
}

async function poll(previous) {
  let current = null;
  try {
    overview = await request("page/overview");
    // Redrawing an unchanged page would drop the reader's selection and focus.
    if (JSON.stringify(overview) !== previous) await show();
    current = JSON.stringify(overview);
    setStatus("● Live", "added");
  } catch (error) {
    shownRevision = null;
    setStatus("● No answer from the worker; retrying", "removed");
    console.warn(error);
  }
  setTimeout(poll, POLL_MS, current);
}

addEventListener("hashchange", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showDetail);
byId("filter").addEventListener("input", showDatasets);
byId("measure").addEventListener("change", showTimeline);
byId("scope").addEventListener("change", showRejections);
if (embedded) {
  overview = embedded.overview;
  setStatus("Report", "");
  show();
} else {
  poll(null);
}
