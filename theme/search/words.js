// Turns text into the terms that search compares, in the same way for a page and for a query.
/* global elasticlunr */
/* exported SYNONYMS, isTelling, remembered, wordsOf, wordsOfQuery, termOf, partsOf */

/** What a reader may call a subject, and what the book calls it. A term of the glossary needs no entry. */
const SYNONYMS = {
  "node add-on": ["addon", "native module", "n-api"],
  "processes and pipes": ["subprocess", "child process", "spawn", "exec", "popen"],
  "child process": ["subprocess"],
  "look up names": ["dns", "resolver", "hostname"],
  "watching files": ["inotify", "fsevents", "fswatch"],
  "file server": ["web server", "webserver"],
  "standard input": ["stdin"],
  "standard output": ["stdout"],
  "standard error": ["stderr"],
  "unix socket": ["uds", "named pipe"],
  "thread pool": ["worker pool", "background job"],
  "event loop": ["main loop", "reactor"],
  "repeating timer": ["interval", "periodic"],
  "what it costs": ["benchmark", "performance"],
  backpressure: ["flow control"],
  descriptor: ["fd"],
  directory: ["folder"],
  draining: ["graceful"],
  files: ["filesystem", "file system"],
  folder: ["directory"],
  node: ["nodejs"],
  setup: ["install"],
  sigint: ["ctrl-c", "control-c"],
  signals: ["sigint", "sigterm", "sighup"],
  terminal: ["console", "tty"],
  udp: ["datagram"],
};

/** Words that say nothing of what a query is about. */
const STOP_WORDS = new Set(
  "a an and are as at be by can do does for from how i if in is it my of on or s that the this to what when why with".split(" "),
);
/** @param {string} word */
const isTelling = (word) => !STOP_WORDS.has(word.toLowerCase());

/** Each brings a British and an American spelling to one form, which need not be a word. */
const SPELLINGS = [
  [/(?<=..[iy])z(?=e|ing|ation)/, "s"],
  [/(?<=...)our/, "or"],
  [/(?<=...)ll(?=ed|ing|er|ation)/, "l"],
  [/(?<=..[tb])re(?=s?$)/, "er"],
  [/(?<=...en)c(?=es?$)/, "s"],
  [/(?<=...og)ue(?=s?$)/, ""],
];

/** What surrounds a message in a terminal, and would lead to pages on threads or on `Result`. */
const WRAPPING = [
  /thread '.*?'( \(\d+\))? panicked at/g,
  /called `\w+::unwrap\(\)` on an? `\w+` value/g,
  /Os \{ code: \d+, kind:|\bmessage:/g,
  /\b(libuv_sys2|libc)::/g,
  /note: run with `RUST_BACKTRACE.*?backtrace/g,
  /\S+\.(rs|c|h)(:\d+)+|==\d+==|\b0x[\da-f]+/gi,
];

/**
 * @param {string} query
 * @returns {string[]} The words to look for.
 */
function wordsOfQuery(query) {
  const message = wordsOf(WRAPPING.reduce((text, wrapping) => text.replace(wrapping, " "), query));
  const words = message.length ? message : wordsOf(query);
  return words.some(isTelling) ? words.filter(isTelling) : words;
}

/**
 * @param {string} text
 * @returns {string[]} Its words and identifiers, without punctuation.
 */
function wordsOf(text) {
  return text.match(/[\p{L}\p{N}_]+/gu) ?? [];
}

/**
 * @template T
 * @param {(word: string) => T} compute
 * @returns {(word: string) => T} The same, computed once for each word.
 */
function remembered(compute) {
  const known = new Map();
  return (word) => known.get(word) ?? known.set(word, compute(word)).get(word);
}

/** Gives a word's stem, an identifier as it is, or an error's name without `UV_`. */
const termOf = remembered((word) => {
  const lower = word.toLowerCase().replace(/^uv_(?=e(?:ai_[a-z]+|[a-z0-9]+)$)/, "");
  if (lower.includes("_")) return lower;
  return elasticlunr.stemmer(SPELLINGS.reduce((text, [from, to]) => text.replace(from, to), lower));
});

/**
 * @param {string} word
 * @returns {string[]} The words in an identifier such as `uv_tcp_bind` or `AddrInUse`. None for a plain word.
 */
function partsOf(word) {
  const parts = word.split(/_+|(?<=[a-z])(?=[A-Z])/).filter((part) => part && part.toLowerCase() !== "uv");
  return parts[0] === word ? [] : parts;
}
