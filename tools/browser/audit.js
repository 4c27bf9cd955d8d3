// Finds failures of WCAG AA on an open page.
import axe from "axe-core";

/** @typedef {import("playwright-core").Page} Page */

const WCAG_AA = { type: "tag", values: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"] };
/** The rules whose result depends on the theme. */
export const COLOUR_RULES = { type: "rule", values: ["color-contrast", "link-in-text-block"] };

/**
 * Opens every fold and loads axe. Its time grows with the page, so a block or a highlighted token
 * is removed if all that it holds has been seen before, under the same tags and classes.
 * @param {Page} page
 */
export async function prepare(page) {
  await page.evaluate(axe.source);
  await page.evaluate(async () => {
    document.head.insertAdjacentHTML("beforeend", "<style>* { transition: none !important }</style>");
    for (const fold of document.querySelectorAll("details")) fold.open = true;
    await document.fonts.ready;
    await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve)));

    const kind = (node) => (node.matches("main") ? "" : `${kind(node.parentElement)} ${node.tagName}.${node.classList}`);
    for (const parts of ["main > :not(.drawing)", "main tbody > :nth-child(n + 3)", "main pre code > span"]) {
      const seen = new Set();
      for (const part of document.querySelectorAll(parts)) {
        const before = seen.size;
        for (const node of [part, ...part.querySelectorAll("*")]) seen.add(kind(node));
        if (seen.size === before) part.remove();
      }
    }
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  });
}

/**
 * @param {Page} page
 * @param {object} [runOnly] Which of axe's rules to run.
 * @returns {Promise<string[]>} One line for each element that breaks a rule.
 */
export function violations(page, runOnly = WCAG_AA) {
  return page.evaluate(async (runOnly) => {
    const results = await window.axe.run({ runOnly, resultTypes: ["violations"], preload: false });
    return results.violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html.slice(0, 100)}: ${node.failureSummary.split("\n")[1]}`),
    );
  }, runOnly);
}

/**
 * axe cannot tell what lies behind the text of an SVG.
 * @param {Page} page
 * @returns {Promise<string[]>} The labels in drawings whose contrast is under 4.5.
 */
export function faintLabels(page) {
  return page.evaluate(() => {
    const { Color, getContrast } = window.axe.commons.color;
    const colour = (css) => new Color().parseString(css);
    const paper = getComputedStyle(document.documentElement).backgroundColor;
    return [...document.querySelectorAll("figure svg text")].flatMap((label) => {
      const { x, y, width, height } = label.getBoundingClientRect();
      const under = [...label.ownerSVGElement.querySelectorAll(".box, .bar")].findLast((shape) => {
        const { left, right, top, bottom } = shape.getBoundingClientRect();
        return left < x + width / 2 && x + width / 2 < right && top < y + height / 2 && y + height / 2 < bottom;
      });
      const ratio = getContrast(colour(under ? getComputedStyle(under).fill : paper), colour(getComputedStyle(label).fill));
      return ratio < 4.5 ? [`${label.textContent}: ${ratio.toFixed(1)}`] : [];
    });
  });
}

/**
 * Far quicker than axe, and as strict with large text as with small.
 * @param {Page} page
 * @param {string} selector
 * @param {string} [paper] The colour behind all text, where backgrounds are dropped.
 * @returns {Promise<string[]>} The visible text whose contrast is under 4.5.
 */
export function faintText(page, selector, paper) {
  return page.locator(selector).evaluateAll((nodes, paper) => {
    const { Color, getContrast } = window.axe.commons.color;
    const colour = (css) => new Color().parseString(css);
    const behind = (node) => {
      const own = colour(getComputedStyle(node).backgroundColor);
      return own.alpha === 1 ? own : behind(node.parentElement);
    };
    const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE && child.data.trim());
    return nodes.filter((node) => hasText(node) && node.checkVisibility()).flatMap((node) => {
      const ratio = getContrast(paper ? colour(paper) : behind(node), colour(getComputedStyle(node).color));
      return ratio < 4.5 ? [`${node.outerHTML.slice(0, 60)}: ${ratio.toFixed(1)}`] : [];
    });
  }, paper);
}
