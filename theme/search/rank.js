// Finds the sections that answer a query, best first. MiniSearch scores each word, and this adds them up.
/* global MiniSearch, SYNONYMS, isTelling, remembered, wordsOf, wordsOfQuery, termOf, partsOf */
/* exported ranker */

/**
 * @typedef {object} Section Written by tools/preprocessor/src/search.rs.
 * @property {string} url
 * @property {string[]} trail Its chapter and its page.
 * @property {string} title
 * @property {boolean} opens Whether it is the first on its page.
 * @property {string} prose
 * @property {string} code
 * @property {string[]} programs The names of the programs that it shows.
 * @property {[string, string][]} terms Where each of its links in bold or in code leads, and the link's words.
 * @property {string} [type] The full path of the library's type that it stands for.
 */

/** @typedef {Map<number, number>} Scores For the index of each section that matches. */

/** What a match is worth in each field. */
const BOOST = { title: 3, subjects: 2, names: 3, trail: 1.2, prose: 1, code: 0.3 };
/** What a section is worth for where it is. The first row that matches its address counts. */
const PLACES = [
  // Pages that mention everything, and explain nothing.
  { address: /^(reference\/(api|libraries)|troubleshooting\/index|licences)\.html|^rustdoc\//, opening: 0.1, other: 0.1 },
  { address: /^(exercises|parts)\//, opening: 0.7, other: 0.7 },
  { address: /^troubleshooting\//, opening: 0.7, other: 1 },
  { address: /\/index\.html/, opening: 2, other: 1.1 },
  { address: /./, opening: 1.4, other: 1 },
];
/** The rest of a longer paste is ignored. */
const MOST_WORDS = 60;

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
/** @param {string} text */
const termsOf = (text) => wordsOf(text).filter(isTelling).map(termOf);
/** @param {string[]} terms @returns {string} A string that contains another only where whole terms match. */
const spaced = (terms) => ` ${terms.join(" ")} `;

/**
 * @param {Scores[]} alternatives
 * @returns {Scores} The best of them for each section.
 */
function anyOf(alternatives) {
  const best = new Map();
  for (const scores of alternatives) {
    for (const [id, score] of scores) best.set(id, Math.max(score, best.get(id) ?? 0));
  }
  return best;
}

/**
 * @param {string} text From `spaced`.
 * @param {string[]} terms
 * @returns {number} The most of `terms` that `text` has side by side, and at least 1.
 */
function longestRun(text, terms) {
  let run = 1;
  for (let at = 0; at + run < terms.length; at++) {
    while (at + run < terms.length && text.includes(spaced(terms.slice(at, at + run + 1)))) run++;
  }
  return run;
}

/**
 * @param {Section} section
 * @param {Section[]} sections
 * @returns {number} What the section's score is multiplied by, whatever the query.
 */
function standingOf({ url, title, opens }, sections) {
  const { opening, other } = PLACES.find(({ address }) => address.test(url));
  // Such as "Rules to remember", which repeats what other sections teach.
  const isRoutine = sections.filter((section) => section.title === title).length > 3;
  return (opens ? opening : other) * (isRoutine ? 0.6 : 1);
}

/**
 * @param {Section[]} sections
 * @param {string} index The address of a page that lists terms, each as a link.
 * @returns {string[][]} For each section, the terms that lead to it.
 */
function listedIn(sections, index) {
  const listed = sections.map(() => []);
  for (const { url, terms } of sections.filter(({ url }) => url.startsWith(index))) {
    for (const [link, words] of terms) {
      const { pathname, hash } = new URL(link.replace(".md", ".html"), `file:///${url}`);
      const id = sections.findIndex((to) => (hash ? to.url : to.url.split("#")[0]) === pathname.slice(1) + hash);
      listed[id]?.push(words);
    }
  }
  return listed;
}

/**
 * @param {Section[]} sections
 * @returns {string[][]} For each, the names of functions, types, programs and errors that put it first.
 */
function namesOf(sections) {
  const listed = listedIn(sections, "reference/api.html");
  return sections.map((section, id) => [...new Set([...section.programs, ...listed[id], ...errorOf(section)])]);
}

/**
 * @param {Section} section
 * @returns {string[]} The name of the error that it explains, if there is one.
 */
function errorOf({ url, title }) {
  return url.startsWith("reference/errors.html") ? (title.match(/^E[A-Z\d_]+\b/) ?? []) : [];
}

/**
 * @param {Section} section
 * @param {string} query
 * @returns {boolean} Whether the query names its type, or a method of it. Case counts in a plain word: "timer" is a subject.
 */
function isTypeOf({ type }, query) {
  const name = query.trim().replace(/(\b[A-Z]\w*)::\w+(\(\))?$/, "$1");
  if (!type) return false;
  const isPlain = /::[A-Z][a-z]*$/.test(type) && !name.includes("::");
  return isPlain ? type.endsWith(`::${name}`) : `::${type}`.toLowerCase().endsWith(`::${name.toLowerCase()}`);
}

/**
 * @param {Section[]} sections
 * @returns {(query: string) => number[]} Gives indexes into `sections`.
 */
function ranker(sections) {
  const subjects = listedIn(sections, "reference/glossary.html").map((terms) => terms.join(" "));
  const names = namesOf(sections);
  const errors = new Set(sections.flatMap(errorOf).map(termOf));
  const standing = sections.map((section) => standingOf(section, sections));
  const index = new MiniSearch({
    fields: Object.keys(BOOST),
    tokenize: wordsOf,
    processTerm: remembered((word) => [word, ...partsOf(word)].map(termOf)),
    searchOptions: { boost: BOOST, processTerm: (term) => term },
  });
  index.addAll(
    sections.map((section, id) => ({
      ...section,
      id,
      subjects: subjects[id],
      names: names[id].join(" "),
      trail: `${section.trail.join(" ")} ${section.url.split(".")[0]}`,
    })),
  );
  const headings = sections.map(({ title }, id) => spaced(termsOf(`${title} ${subjects[id]}`)));
  const texts = sections.map(({ prose, code }, id) => headings[id] + spaced(termsOf(`${prose} ${code}`)));

  /**
   * @param {string} text Terms, all of which must match.
   * @param {object} [options] For MiniSearch.
   * @param {number} [weight]
   * @returns {Scores}
   */
  function lookUp(text, options = {}, weight = 1) {
    const found = index.search(text, { combineWith: "AND", ...options });
    // MiniSearch adds up the terms' scores, and multiplies by their number.
    return new Map(found.map(({ id, score, queryTerms }) => [id, (weight * score) / queryTerms.length ** 2]));
  }

  /** @param {string[]} terms @returns {Scores} The sections that have them side by side. */
  function phrase(terms) {
    const wanted = spaced(terms);
    if (!texts.some((text) => text.includes(wanted))) return new Map();
    const found = [...lookUp(wanted)].filter(([id]) => terms.length === 1 || texts[id].includes(wanted));
    return new Map(found.map(([id, score]) => [id, score * (headings[id].includes(wanted) ? 2 : 1)]));
  }

  /**
   * @param {string} word
   * @param {boolean} isLast Whether the reader may still be typing it.
   * @returns {Scores}
   */
  function scoresOf(word, isLast) {
    const term = termOf(word);
    const exact = lookUp(term);
    const found = [exact];
    if (/^[a-z]{5,24}$/i.test(word)) {
      // "threadpool" for "thread pool".
      for (let cut = 2; cut <= word.length - 2; cut++) {
        found.push(phrase([word.slice(0, cut), word.slice(cut)].map(termOf)));
      }
    }
    if (isLast && word.length > 1) found.push(lookUp(term, { prefix: true }, exact.size ? 0.1 : 1));
    const scores = anyOf(found);
    if (scores.size) return scores;
    // A word that the book lacks may be mistyped, or made of words that the book has.
    const near = word.length > 4 && word.length < 40 ? lookUp(term, { fuzzy: 0.2, maxFuzzy: 2 }) : new Map();
    return anyOf([near, lookUp(partsOf(word).map(termOf).join(" "), {}, 0.5)]);
  }

  /**
   * @param {string[]} words
   * @returns {Scores[]} For each word, its own matches and those of other ways to say it.
   */
  function matches(words) {
    const terms = words.map(termOf);
    const ways = words.map((word, at) => [scoresOf(word, at === words.length - 1)]);
    for (let at = 0; at < words.length; at++) {
      if (at > 0) {
        // "back pressure" for "backpressure".
        const joined = lookUp(termOf(words[at - 1] + words[at]));
        ways[at - 1].push(joined);
        ways[at].push(joined);
      }
      for (const [ours, theirs] of Object.entries(SYNONYMS)) {
        for (const synonym of theirs.map(termsOf)) {
          if (synonym.some((term, offset) => term !== terms[at + offset])) continue;
          const scores = phrase(termsOf(ours));
          synonym.forEach((_, offset) => ways[at + offset].push(scores));
        }
      }
    }
    return ways.map(anyOf);
  }

  return (query) => {
    const words = wordsOfQuery(query).slice(0, MOST_WORDS);
    const terms = words.map(termOf);
    const wanted = matches(words);
    // To lack a rare word counts for more than to lack a common one.
    const rarity = wanted.map(({ size }) => Math.log(1 + sections.length / (size || 1)));
    const isSymptom = terms.some((term) => errors.has(term));

    // A pasted message has words that no page has, so a section need not match every one.
    const found = [...anyOf(wanted).keys()].map((id) => {
      const scores = wanted.map((scores) => scores.get(id) ?? 0);
      const covered = sum(rarity.filter((_, at) => scores[at]));
      const order = longestRun(headings[id], terms) + longestRun(texts[id], terms);
      const cures = isSymptom && sections[id].url.startsWith("troubleshooting/");
      const score = sum(scores) * covered ** 2 * order * standing[id] * (cures ? 2 : 1);
      return { id, score, isNamed: terms.length === 1 && names[id].map(termOf).includes(terms[0]) };
    });
    found.sort((a, b) => b.isNamed - a.isNamed || b.score - a.score);
    const types = [...sections.keys()].filter((id) => isTypeOf(sections[id], query));
    return [...new Set([...types, ...found.map(({ id }) => id)])];
  };
}
