// The whole page, as it should be for the answers at hand.
"use strict";

const MAX_LINKS = 1000;
// A few polls. With no answer for longer, the page is no longer live.
const STALE_MS = 8000;

const linkTo = (name) => `#${new URLSearchParams({ dataset: name })}`;
// A table's rows go to the dataset "default" unless it is named, and its file tells more.
const titleOf = (source, name) => (name === "default" && source.input) || name;

// The failure that keeps the page from being current, if any.
const troubleOf = ({ list, dataset }) => [dataset.failure, list.failure].find((failure) => failure && failure.status !== 404);

function statusOf(state) {
  if (!state.source.isLive) return ["quiet", state.source.input ? `Report of ${state.source.input}` : "Report"];
  if (troubleOf(state)) return ["removed", "● Not current"];
  const { list, dataset } = state;
  const isFresh = list.answeredAt && Date.now() - Math.min(list.answeredAt, dataset.answer ? dataset.answeredAt : Infinity) < STALE_MS;
  return isFresh ? ["added", "● Live"] : ["warning", "● Waiting for an answer"];
}

function pageView(state, timeline) {
  const { list, dataset, allRejections, reader } = state;
  const [trouble, [kind, status]] = [troubleOf(state), statusOf(state)];
  const rejected = allRejections.answer?.total;
  const asOf = (dataset.answer ? dataset : list).answeredAt;
  return element("div#page",
    element("header",
      element("a.home", { href: "#" }, "stream-fs"),
      rejected > 0 && element("a#rejected", { href: "#rejections" }, count(rejected, "rejection")),
      element(`span#status.${kind}`, { role: "status" }, status)),
    trouble && element("p#trouble", { role: "alert" }, element("strong", sentence(trouble.message)),
      asOf && ` What is shown is from ${moment(asOf.toISOString())}.`, " Trying again."),
    element("div#layout",
      sidebar(state),
      element("main", { "data-key": reader.address, class: trouble ? "stale" : null }, mainView(state, timeline))));
}

function sidebar({ source, list, allRejections, reader, filter }) {
  if (!list.answer) return null;
  const counts = new Map(Object.entries(allRejections.answer?.counts ?? {}));
  const { datasets, more } = list.answer;
  const known = new Set(datasets.map(({ name }) => name));
  // A name that only rejected events have borne is no dataset, yet it is the one that its sender looks for.
  const refused = more ? [] : [...counts.keys()].filter((name) => !known.has(name) && name.toLowerCase().includes(filter.toLowerCase()));
  const entries = [...datasets, ...refused.sort().map((name) => ({ name }))];
  if (!filter && entries.every(({ name }) => name === reader.name)) return null;
  const link = ({ name, raised, set_aside, dropped, features, rows }) => element("a",
    { "data-key": name, href: linkTo(name), "aria-current": name === reader.name && "page" },
    element("div", named(titleOf(source, name)),
      set_aside ? tag("set aside", "removed") : raised?.length > 0 && tag(count(raised.length, "alert"), "removed")),
    element("div.quiet", [
      dropped ? "dropped" : features && `${count(features.length, "feature")} · ${count(rows, "row")}`,
      counts.has(name) && `${number(counts.get(name))} rejected`,
    ].filter(Boolean).join(" · ")));
  const hidden = more + Math.max(entries.length - MAX_LINKS, 0);
  return element("nav", { "aria-label": "Datasets" },
    (filter || entries.length > FIRST_SHOWN) && element("input#filter", { type: "search", placeholder: "Filter datasets", "aria-label": "Filter datasets" }),
    element("div#datasets", entries.slice(0, MAX_LINKS).map(link),
      !entries.length && element("p.quiet", "No name holds that."),
      hidden > 0 && element("p.quiet", `Filter to see ${number(hidden)} more.`)));
}

function mainView(state, timeline) {
  const { source, list, dataset, rejections, allRejections, reader } = state;
  if (reader.address === "#rejections") return rejectionsCard(allRejections, reader, true);
  if (reader.name === null) {
    if (!list.answer) return !list.failure && element("p.quiet", "Loading…");
    return [emptyView(source), allRejections.answer?.total > 0 && rejectionsCard(allRejections, reader, true)];
  }
  const heading = element("h1", named(titleOf(source, reader.name)));
  if (dataset.failure?.status === 404) {
    const isRejected = rejections.answer?.total > 0;
    return [
      heading,
      element("p#unknown.notice", "There is no dataset of this name.", isRejected && " The events that named it were rejected."),
      isRejected && rejectionsCard(rejections, reader, false),
    ];
  }
  if (!dataset.answer) return [heading, element("p#absent.quiet", dataset.failure ? "This dataset cannot be loaded just now." : "Loading…")];
  const { detail, updates, alerts } = dataset.answer;
  const { update } = detail;
  return [
    heading, alarms(detail, reader), facts(detail), notices(detail),
    timeline && timelineCard(timeline, updates, reader),
    element("div#cards",
      element("div.column",
        update && [reductCard(update, reader), rankingCard(detail, reader)],
        hasCurve(detail) && curveCard(detail, reader)),
      element("div.column",
        alertsCard(alerts, reader), update && changesCard(updates, reader), rejectionsCard(rejections, reader, false))),
    glossary(),
  ];
}

const hasCurve = (detail) => detail.report?.curve?.length > 1;

function emptyView(source) {
  if (!source.isLive) return card("empty", "No datasets", null, element("p", "The input gave no update."));
  return card("empty", "No datasets yet", null,
    element("p", "Send a table, with this worker's ", element("code", "--brokers"), " and ", element("code", "--prefix"), ":"),
    element("pre", "stream-fs feed TABLE.csv --dataset NAME --label COLUMN"),
    element("p", "Or send the demo's stream of loans:"),
    element("pre", "stream-fs demo --events | stream-fs feed - --dataset loans"),
    element("p.quiet", "This page then shows the dataset's reduct: the few columns that explain its label."));
}
