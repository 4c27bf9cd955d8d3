const times = [];
let last = performance.now();
(function step() {
  times.push(performance.now() - last);
  last = performance.now();
  if (times.length < 200) return setTimeout(step, 1);
  console.log(`a typical step takes ${times.sort((a, b) => a - b)[100].toFixed(1)} ms`);
})();
