// Puts our ranking behind mdBook's search bar, which keeps its keys, its results and its highlighting.
// mdBook loads this in place of its own index, and then hands `window.search.index` to elasticlunr.
/* global elasticlunr, SECTIONS, ranker, termOf, wordsOf, wordsOfQuery */

const MOST_RESULTS = 30;
const rank = ranker(SECTIONS);

/** @param {string} text @returns {string} */
function asHtml(text) {
  const box = document.createElement("span");
  box.textContent = text;
  return box.innerHTML;
}

/**
 * mdBook picks the teaser, but would not see that `UV_EPIPE` matches `EPIPE`.
 * @param {string} text
 * @param {string} query
 * @returns {string} `text` from its first sentence that matches, or all of it.
 */
function fromFirstMatch(text, query) {
  const terms = new Set(wordsOfQuery(query).map(termOf));
  const sentences = text.split(". ");
  const first = sentences.findIndex((sentence) => wordsOf(sentence).some((word) => terms.has(termOf(word))));
  return sentences.slice(Math.max(first, 0)).join(". ");
}

/**
 * @param {number} ref An index into `SECTIONS`.
 * @param {string} query
 */
function result(ref, query) {
  const { trail, title, opens, prose, code } = SECTIONS[ref];
  // mdBook escapes the body, and takes the breadcrumbs as HTML.
  const breadcrumbs = asHtml([...trail, ...(opens ? [] : [title])].join(" » ").replaceAll("`", ""));
  return { ref, doc: { breadcrumbs, body: fromFirstMatch(`${prose} ${code}`, query) } };
}

elasticlunr.Index.load = () => ({
  search: (query) => rank(query).slice(0, MOST_RESULTS).map((ref) => result(ref, query)),
});
Object.assign(window.search, {
  doc_urls: SECTIONS.map(({ url }) => url),
  results_options: { limit_results: MOST_RESULTS, teaser_word_count: 30 },
});

// mdBook searches only when a key is released, which a paste from a menu does not do.
document.getElementById("mdbook-searchbar").addEventListener("input", ({ target, inputType }) => {
  if (inputType === "insertFromPaste") target.dispatchEvent(new KeyboardEvent("keyup"));
});
