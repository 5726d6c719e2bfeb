// Where the page gets its answers: the worker's API, or the same answers inside a report.
"use strict";

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function liveSource() {
  async function get(path, query, signal) {
    let response, answer;
    try {
      const patience = AbortSignal.any([signal, AbortSignal.timeout(30_000)]);
      response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { signal: patience });
      answer = await response.json();
    } catch {
      throw new Refusal(0, "the worker does not answer");
    }
    if (!response.ok) throw new Refusal(response.status, answer.error);
    return answer;
  }

  // All that the worker keeps of a list. It asks only for what follows `held`, if that still leads there.
  async function list(kind, name, held, signal) {
    for (;;) {
      const part = await get(`datasets/-/${kind}`, { name, after: held?.last ?? -1 }, signal);
      const items = held?.[kind] ?? [];
      if (held && (part.older > items.length || part.older + part.omitted !== items.length + held.omitted)) {
        held = null;
        continue;
      }
      held = { ...part, [kind]: [...items.slice(items.length - part.older), ...part[kind]] };
      if (!part.newer) return held;
    }
  }

  return {
    isLive: true,
    datasets: (containing, signal) => get("datasets", { containing }, signal),
    rejections: (dataset, signal) => get("rejections", dataset === null ? {} : { dataset }, signal),
    // The name goes in the query, because a browser rewrites a path that holds "." or "..".
    async dataset(name, held, signal) {
      const detail = await get("datasets/-", { name }, signal);
      const [updates, alerts] = await Promise.all([
        list("updates", name, held?.updates, signal),
        detail.raised && list("alerts", name, held?.alerts, signal),
      ]);
      return { detail, updates, alerts };
    },
  };
}

function reportSource(data) {
  const rejections = new Map(data.rejections);
  const details = data.datasets.map(({ detail }) => detail);
  return {
    isLive: false,
    input: data.source,
    datasets: async (containing) => ({
      datasets: details.filter(({ name }) => name.toLowerCase().includes(containing.toLowerCase())), more: 0, notes: [],
    }),
    rejections: async (dataset) => rejections.get(dataset) ?? { rejections: [], total: 0, counts: {}, notes: [] },
    async dataset(name) {
      const found = data.datasets.find(({ detail }) => detail.name === name);
      if (!found) throw new Refusal(404, "there is no such dataset");
      return found;
    },
  };
}

// A question that is asked again and again. Its `answer` is the last one, and its `failure` that of the last try.
class Question {
  static POLL_MS = 2000;

  constructor(repeats, onChange) {
    Object.assign(this, { repeats, onChange });
  }

  // Forgets the last question and its answer, so that it can never stand under this one.
  ask(request) {
    Object.assign(this, { answer: null, failure: null, answeredAt: null });
    this.refine(request);
  }

  // The last answer stands until the next comes.
  refine(request) {
    this.asking?.abort();
    this.asking = new AbortController();
    if (request) this.#repeat(request, this.asking.signal);
  }

  async #repeat(request, signal) {
    let outcome;
    try {
      outcome = { answer: await request(signal, this.answer), failure: null, answeredAt: new Date() };
    } catch (failure) {
      outcome = failure.status === 404 ? { failure, answer: null } : { failure };
    }
    if (signal.aborted) return;
    Object.assign(this, outcome);
    if (this.repeats) setTimeout(() => signal.aborted || this.#repeat(request, signal), Question.POLL_MS);
    this.onChange();
  }
}
