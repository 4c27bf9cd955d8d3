// Replays a recorded trace, one phase or callback at a time. It simulates nothing.
"use strict";
/* global stepperSource */

/**
 * @typedef {{name: string, state: string, made?: string}} Change
 * @typedef {{name: string, place?: string}} Named
 * @typedef {object} Callback
 * @property {Named} function
 * @property {string} subject Its handle or request.
 * @property {string} [made] Where that was made.
 * @property {string} why
 * @property {number} [microseconds]
 * @property {{function: Named, microseconds?: number[]}} [job]
 * @typedef {object} Step
 * @property {string} phase One of the ring's phases, or "main", "quiet" or "end".
 * @property {number} iteration Zero outside an iteration.
 * @property {string} [note]
 * @property {number} [timeout]
 * @property {Callback} [callback]
 * @property {{text: string, place?: string}[]} [output]
 * @property {Change[]} [changes]
 */

(() => {
  const PLAY_MILLISECONDS = { quiet: 450, eventful: 1300 };
  const TITLES = { main: "Outside uv_run", quiet: "Quiet iterations", end: "The end" };

  /**
   * @param {string} tag
   * @param {Record<string, string | number>} attributes
   * @param {...(Node | string)} children Strings become text, never markup.
   * @returns {HTMLElement}
   */
  function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  /**
   * @param {Step} step
   * @returns {boolean} Whether there is anything to read.
   */
  const isEventful = (step) => Boolean(step.callback || step.output || step.changes);

  /** @type {(microseconds: number) => string} */
  const time = (microseconds) => `${(microseconds / 1000).toFixed(microseconds < 10_000 ? 2 : 0)} ms`;

  /**
   * @param {Callback} callback
   * @returns {(Node | string)[]} Which function runs, and why now.
   */
  function explain({ function: called, subject, made, why, microseconds, job }) {
    const named = ({ name, place }) => [element("b", {}, name), place ? ` (${place})` : ""];
    const parts = [...named(called), ` runs, because ${subject}${made ? `, made at ${made},` : ""} ${why}.`];
    if (microseconds !== undefined) parts.push(` It takes ${time(microseconds)}.`);
    if (job) {
      const [queued, ran] = job.microseconds?.map(time) ?? [];
      parts.push(" The pool ran ", ...named(job.function), ran ? ` for ${ran}, after ${queued} in the queue.` : ".");
    }
    return [...parts, "\n"];
  }

  /**
   * @param {Step} step
   * @returns {string}
   */
  function title(step) {
    if (step.phase in TITLES) return TITLES[step.phase];
    return step.iteration ? `Iteration ${step.iteration}: ${step.phase}` : `In uv_run: ${step.phase}`;
  }

  /**
   * @param {Step[]} past The steps up to the current one.
   * @returns {string} This iteration's poll timeout, once the poll has been reached.
   */
  function timeoutLine(past) {
    const step = past.at(-1);
    const poll = step.iteration ? past.findLast((other) => other.timeout !== undefined) : step;
    if (poll?.iteration !== step.iteration || poll.timeout === undefined) return "";
    if (poll.timeout === -1) return "Poll timeout: none, so it waits until woken";
    return `Poll timeout: ${poll.timeout} ms${poll.timeout === 0 ? ", so it does not wait" : ""}`;
  }

  /**
   * @param {Step[]} past
   * @returns {(Node | string)[]} The status, with the step's events for screen readers.
   */
  function statusOf(past) {
    const step = past.at(-1);
    const spoken = [
      ...(step.output ?? []).map((line) => `Printed: ${line.text}${line.place ? `, from ${line.place}` : ""}.`),
      ...(step.changes ?? []).map((change) => `${change.name}: ${change.state}.`),
    ];
    return [
      element("strong", {}, title(step)),
      ...(step.callback ? explain(step.callback) : []),
      [step.note, timeoutLine(past)].filter(Boolean).join("\n"),
      element("span", { class: "visually-hidden" }, spoken.join(" ")),
    ];
  }

  /**
   * Handles that do not exist yet keep an empty row, so that the page does not jump.
   * @param {string[]} names
   * @param {Step[]} past
   * @returns {HTMLElement[]}
   */
  function handleRows(names, past) {
    const states = new Map(past.flatMap((step) => step.changes ?? []).map(({ name, state }) => [name, state]));
    const changed = new Set(past.at(-1).changes?.map((change) => change.name));
    return names.map((name) => {
      const state = states.get(name);
      const row = element("li", {}, element("span", {}, name), element("span", {}, state ?? ""));
      row.classList.toggle("future", state === undefined);
      row.classList.toggle("closed", state === "closed");
      row.classList.toggle("changed", changed.has(name));
      return row;
    });
  }

  /**
   * @param {HTMLElement} pane
   * @param {Step[]} past
   */
  function showOutput(pane, past) {
    const earlier = past.slice(0, -1).flatMap((step) => step.output ?? []);
    pane.replaceChildren();
    if (earlier.length) pane.append(element("div", {}, earlier.map(({ text }) => `${text}\n`).join("")));
    for (const { text, place } of past.at(-1).output ?? []) {
      pane.append(element("div", { class: "fresh", "data-place": place ?? "" }, `${text}\n`));
    }
    pane.scrollTop = pane.scrollHeight;
  }

  /**
   * @param {SVGElement} ring
   * @param {string} phase
   */
  function light(ring, phase) {
    for (const group of ring.querySelectorAll("[data-phase]")) {
      group.firstElementChild.classList.toggle("lit", group.dataset.phase === phase);
    }
  }

  /** @param {HTMLElement} figure */
  function setUp(figure) {
    /** @type {{command: string[], steps: Step[], ending: string, sources?: Record<string, string>}} */
    const trace = JSON.parse(figure.dataset.trace);
    const steps = [...trace.steps, { phase: "end", iteration: 0, note: trace.ending }];
    const last = steps.length - 1;
    const names = [...new Set(steps.flatMap((step) => step.changes ?? []).map((change) => change.name))];
    let position = 0;
    let playing = 0;

    /** @type {(label: string, key: string, action: () => void) => HTMLElement} */
    const button = (label, key, action) => {
      const made = element("button", { type: "button", "aria-keyshortcuts": key, title: `Key: ${key}` }, label);
      made.addEventListener("click", action);
      return made;
    };
    const keys = {
      ArrowLeft: () => seek(position - 1),
      ArrowRight: () => seek(position + 1),
      Home: () => seek(0),
      End: () => seek(last),
      n: () => seek(steps.findIndex((step, index) => index === last || (index > position && step.callback))),
      p: () => (playing ? seek(position) : play(position === last ? 0 : position + 1)),
    };
    const back = button("Back", "ArrowLeft", keys.ArrowLeft);
    const forward = button("Step", "ArrowRight", keys.ArrowRight);
    const next = button("Next callback", "n", keys.n);
    const toggle = button("Play", "p", keys.p);
    const slider = element("input", { type: "range", min: 0, max: last, "aria-label": "Position in the run" });
    const ring = figure.querySelector("svg");
    const status = element("p", { class: "stepper-status", role: "status" });
    const handles = element("ul", { class: "stepper-handles", "aria-label": "Handles", tabindex: 0 });
    const view = element("div", { class: "stepper-view" });
    const output = element("div", { class: "stepper-output", role: "region", "aria-label": "Output so far", tabindex: 0 });
    const source = trace.sources && stepperSource(trace.sources);

    /** @param {number} index Where to go. Playing stops. */
    function seek(index) {
      clearTimeout(playing);
      playing = 0;
      toggle.textContent = "Play";
      position = Math.max(0, Math.min(last, index));
      const past = steps.slice(0, position + 1);
      light(ring, steps[position].phase);
      status.replaceChildren(...statusOf(past));
      handles.replaceChildren();
      for (const row of handleRows(names, past)) handles.append(row);
      showOutput(output, past);
      const { callback, output: lines = [], changes = [] } = steps[position];
      source?.mark({
        running: callback?.function.place,
        printed: lines.flatMap((line) => line.place ?? []),
        made: changes.flatMap((change) => change.made ?? []),
      });
      slider.value = position;
      slider.setAttribute("aria-valuetext", title(steps[position]));
      back.setAttribute("aria-disabled", position === 0);
      for (const onward of [forward, next]) onward.setAttribute("aria-disabled", position === last);
    }

    /** @param {number} index Where to play from. */
    function play(index) {
      seek(index);
      if (position === last) return;
      toggle.textContent = "Pause";
      const pause = PLAY_MILLISECONDS[isEventful(steps[position]) ? "eventful" : "quiet"];
      playing = setTimeout(() => play(position + 1), pause);
    }

    slider.addEventListener("input", () => seek(Number(slider.value)));
    figure.addEventListener("keydown", (event) => {
      if (!Object.hasOwn(keys, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
      // In the source, they scroll.
      if (event.target.matches(".stepper-code") && event.key.length > 1) return;
      event.preventDefault();
      keys[event.key]();
    });

    const lineCount = steps.flatMap((step) => step.output ?? []).length;
    output.style.height = `${Math.max(lineCount, 1) * 1.5}em`;
    forward.classList.add("primary");
    figure.classList.add("live");
    figure.tabIndex = -1;
    ring.before(
      element("div", { class: "stepper-controls", role: "group", "aria-label": "Stepper" }, back, forward, next, toggle, slider),
      status,
      view,
      output,
    );
    view.append(source?.view ?? "", element("div", { class: "stepper-state" }, ring, handles));
    seek(0);
  }

  document.querySelectorAll("figure.stepper").forEach(setUp);
})();
