// Puts our ranking behind mdBook's search bar, which keeps its keys, its results and its highlighting.
// mdBook loads this in place of its own index, and then hands `window.search.index` to elasticlunr.
/* global elasticlunr, SECTIONS, ranker */

const rank = ranker(SECTIONS);

/** @param {string} text @returns {string} */
function asHtml(text) {
  const box = document.createElement("span");
  box.textContent = text;
  return box.innerHTML;
}

/** @param {number} ref An index into `SECTIONS`. */
function result(ref) {
  const { trail, title, opens, prose, code } = SECTIONS[ref];
  // mdBook escapes the body, and takes the breadcrumbs as HTML.
  const breadcrumbs = asHtml([...trail, ...(opens ? [] : [title])].join(" » ").replaceAll("`", ""));
  return { ref, doc: { breadcrumbs, body: `${prose} ${code}` } };
}

elasticlunr.Index.load = () => ({ search: (query) => rank(query).map(result) });
Object.assign(window.search, {
  doc_urls: SECTIONS.map(({ url }) => url),
  results_options: { limit_results: 30, teaser_word_count: 30 },
});

// mdBook searches only when a key is released, which a paste from a menu does not do.
document.getElementById("mdbook-searchbar").addEventListener("input", ({ target, inputType }) => {
  if (inputType === "insertFromPaste") target.dispatchEvent(new KeyboardEvent("keyup"));
});
