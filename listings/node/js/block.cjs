/**
 * Holds up the thread, as a slow computation would.
 * @param {number} ms
 */
module.exports = function block(ms) {
  const end = performance.now() + ms;
  while (performance.now() < end);
};
