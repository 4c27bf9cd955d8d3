// Turns text into the terms that search compares, in the same way for a page and for a query.
/* global elasticlunr */
/* exported SYNONYMS, isTelling, remembered, wordsOf, wordsOfQuery, termOf, partsOf */

/** The words for a symptom in Troubleshooting, and others that mean the same. */
const SYMPTOMS = {
  "100% cpu": ["spin", "busy loop", "high cpu", "whole core"],
  "blocks the loop": ["freeze", "frozen", "unresponsive"],
  "closed twice": ["double close"],
  "cut short": ["truncated", "cut off", "incomplete", "missing"],
  "keeps running": ["survives", "still running", "still alive"],
  "linking fails": ["linker error", "link error"],
  "memory grows": ["out of memory", "oom", "memory usage", "ram usage"],
  "never exits": ["runs forever", "not terminate", "not exit", "not quit", "not end", "never ends", "never quits", "hangs", "blocks forever"],
  "never fires": ["not fire", "not called", "never called", "not triggered"],
  "no echo": ["messed up"],
  "out of order": ["scrambled", "wrong order"],
  "too early": ["too soon", "prematurely", "right away", "immediately"],
  crash: ["die", "dies"],
  dies: ["crash"],
  drifts: ["inaccurate", "not accurate", "imprecise"],
  garbage: ["garbled", "gibberish", "junk"],
  hangs: ["stuck", "freeze", "frozen"],
  joined: ["merged", "concatenated"],
  lacks: ["missing", "ignores"],
  late: ["delayed", "lag"],
  never: ["not"],
  split: ["partial", "fragmented"],
  stall: ["slow", "hang"],
  stops: ["not", "only once", "works once"],
  truncated: ["cut off", "incomplete", "bytes lost", "data lost"],
};

/** What a reader may call a subject, and what the book calls it. A term of the glossary needs no entry. */
const SYNONYMS = {
  ...SYMPTOMS,
  "2 gib": ["2gb", "2 gb", "2gib"],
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
  "repeating timer": ["interval", "periodic", "setinterval"],
  "what it costs": ["benchmark", "performance"],
  backpressure: ["flow control"],
  child: ["subprocess"],
  descriptor: ["fd"],
  directory: ["folder"],
  draining: ["graceful"],
  exits: ["quit", "terminate"],
  files: ["filesystem", "file system"],
  folder: ["directory"],
  node: ["nodejs"],
  output: ["stdout"],
  reply: ["response"],
  setup: ["install"],
  sigint: ["ctrl-c", "control-c"],
  signals: ["sigint", "sigterm", "sighup"],
  terminal: ["console", "tty"],
  udp: ["datagram"],
};

/** Words that tell of something going wrong. Their form matters: "timer stops" does, and "stop a timer" does not. */
const COMPLAINT = new RegExp(
  `\\b(${[
    "not|never|too|only|forever|immediately|right away|wrong|missing|lost|ignores|keeps|stops|survives|exits|ends|quits|twice|double",
    "crash\\w*|die[sd]|hang(s|ing)?(?!.up)|is slow|stuck|freez\\w+|frozen|unresponsive|spin(s|ning)|whole core|late|delayed|inaccurate",
    "cut off|truncated|incomplete|scrambled|merged|garbled|corrupted|messed up|out of memory|linker",
  ].join("|")})\\b`,
  "i",
);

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
  const plain = query.replace(/\b(\w+n['’]t|cannot|doesnt|dont|wont)\b/gi, "not");
  const message = wordsOf(WRAPPING.reduce((text, wrapping) => text.replace(wrapping, " "), plain));
  const all = message.length ? message : wordsOf(query);
  const words = all.some(isTelling) ? all.filter(isTelling) : all;
  // Every entry has this word in its address, which lifts it above the chapter on the same subject.
  return COMPLAINT.test(plain) ? ["troubleshooting", ...words] : words;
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
