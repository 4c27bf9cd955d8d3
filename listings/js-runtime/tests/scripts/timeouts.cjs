const { log } = console;
for (const odd of [null, undefined, {}, 7, "7", () => {}]) {
  clearTimeout(odd);
  clearInterval(odd);
  if (!odd) clearImmediate(odd);
  try {
    setTimeout(typeof odd === "function" ? "code" : odd);
  } catch (error) {
    log(error.name, error.code);
  }
}
clearTimeout(+setTimeout(log, 1, "cleared by number"));
clearInterval(setTimeout(log, 1, "cleared by the other function"));
setTimeout(log, 1, "cleared, then refreshed").close().refresh();
for (const delay of [NaN, -1, "1", 1.9, undefined]) setTimeout(log, delay, "delay", delay);
log(setInterval(log, 1e6, "unreferenced").unref().ref().unref().hasRef());

let [refreshes, rounds] = [0, 0];
const again = setTimeout(function (...args) {
  log("refreshed", refreshes, this === again, args);
  if (++refreshes < 3) return again.refresh();
  setInterval(function () {
    log("round", ++rounds);
    if (rounds === 3) clearInterval(this);
  }, 1);
}, 1, "a", { b: [1, null], c: {} });
