// The stepper's view of the source. stepper.js uses it.
"use strict";
/* exported stepperSource */

/**
 * @typedef {object} Marks Each is a place, such as "main.rs:15".
 * @property {string} [running] The first line of the function that runs.
 * @property {string[]} printed The lines that printed.
 * @property {string[]} made The lines that made a handle.
 */

/**
 * @param {Record<string, string>} sources The text of each file.
 * @returns {{view: HTMLElement, mark: (marks: Marks) => void}}
 */
function stepperSource(sources) {
  const view = document.createElement("div");
  const name = view.appendChild(document.createElement("div"));
  const pane = view.appendChild(document.createElement("div"));
  view.className = "stepper-source";
  name.className = "stepper-file";
  pane.className = "stepper-code";
  pane.tabIndex = 0;
  pane.setAttribute("role", "region");
  pane.setAttribute("aria-label", "Source");
  /** @type {string[]} */
  let lines = [];

  /** @type {(place: string) => {file: string, index: number}} */
  const parse = (place) => ({ file: place.replace(/:\d+$/, ""), index: Number(place.split(":").at(-1)) - 1 });

  /** @param {string} file */
  function open(file) {
    if (name.textContent === file) return;
    name.textContent = file;
    lines = sources[file].trimEnd().split(/\r?\n/);
    const rows = document.createElement("div");
    for (const [index, line] of lines.entries()) {
      const row = rows.appendChild(document.createElement("div"));
      row.textContent = line;
      row.dataset.line = index + 1;
    }
    pane.replaceChildren(rows);
  }

  /**
   * @param {number} first
   * @returns {number} The last line of the function that starts there, judged by indentation.
   */
  function lastLine(first) {
    if (!/[{(]\s*(\/\/.*)?$/.test(lines[first] ?? "")) return first;
    const depth = lines[first].search(/\S/);
    const ends = (line) => line.search(/\S/) <= depth && /^\s*[})]/.test(line) && !/^\s*\).*\{$/.test(line);
    return Math.max(first, lines.findIndex((line, index) => index > first && ends(line)));
  }

  /** @param {Marks} marks */
  function mark({ running, printed, made }) {
    const places = [printed.at(-1), running, ...made].filter(Boolean).map(parse);
    const focus = places.find(({ file }) => Object.hasOwn(sources, file));
    open(focus?.file ?? (name.textContent || Object.keys(sources)[0]));
    const here = (all) => all.map(parse).flatMap(({ file, index }) => (file === name.textContent ? [index] : []));
    const [first] = here(running ? [running] : []);
    const last = first === undefined ? -1 : lastLine(first);
    const [printing, making] = [here(printed), here(made)];
    const rows = [...pane.firstChild.children];
    for (const [index, row] of rows.entries()) {
      row.classList.toggle("running", first <= index && index <= last);
      row.classList.toggle("printed", printing.includes(index));
      row.classList.toggle("made", making.includes(index));
    }
    // The focus is always in view, with as many of the marked lines above it as fit.
    const row = rows[focus?.index];
    if (!row) return;
    const highest = row.offsetTop + 2 * row.offsetHeight - pane.clientHeight;
    const tops = [first, ...printing, focus.index].map((index) => rows[index]?.offsetTop - row.offsetHeight);
    pane.scrollTo(0, Math.min(...tops.filter((top) => top >= highest)));
  }

  return { view, mark };
}
