// Search leads from a symptom, a name or an ordinary word to the section that answers it.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { openSite, pages } from "./site.js";

/** How far down the results a reader is expected to look. */
const FIRST = 3;

/** What a reader types, and the entry under troubleshooting/ that answers it. */
const SYMPTOMS = [
  ["Assertion `!uv__is_closing(handle)' failed.", "crashes.html#uv_close-assertion-uv__is_closinghandle-failed"],
  ["uv_close: Assertion `0' failed.", "crashes.html#uv_close-assertion-0-failed"],
  ["Assertion `handle->flags & UV_HANDLE_CLOSING' failed.", "crashes.html#uv__finish_close-assertion-handle-flags--uv_handle_closing-failed"],
  ["reconnect", "crashes.html#uv__finish_close-assertion-handle-flags--uv_handle_closing-failed"],
  ["Assertion `fd > STDERR_FILENO' failed.", "crashes.html#uv__close-assertion-fd--stderr_fileno-failed"],
  ["Assertion `server->loop == client->loop' failed.", "crashes.html#uv_accept-assertion-server-loop--client-loop-failed"],
  ["uv__write_callbacks: Assertion `req->error != 0' failed.", "crashes.html#assertion-or-crash-in-uv__write-or-uv__write_callbacks-after-reusing-a-request"],
  ["reuse uv_write_t", "crashes.html#assertion-or-crash-in-uv__write-or-uv__write_callbacks-after-reusing-a-request"],
  ["Assertion `handle->recv_cb != NULL' failed.", "crashes.html#uv__udp_recvmsg-assertion-handle-recv_cb--null-failed"],
  ["Assertion `ctx->parent_handle->poll_ctx == ctx' failed.", "crashes.html#timer_cb-assertion-ctx-parent_handle-poll_ctx--ctx-failed"],
  ["abort stdin file", "crashes.html#abort-when-stdin-is-redirected-from-a-file"],
  ["uv__io_poll: Assertion `errno == EEXIST' failed.", "crashes.html#sigabrt-in-uv__io_poll-after-a-descriptor-was-closed"],
  ["SIGABRT uv__io_poll", "crashes.html#sigabrt-in-uv__io_poll-after-a-descriptor-was-closed"],
  ["panic in a function that cannot unwind", "crashes.html#panic-in-a-function-that-cannot-unwind"],
  ["exit status 141", "crashes.html#silent-exit-with-status-141-sigpipe-during-a-write"],
  ["ignored signal kills process", "crashes.html#an-ignored-signal-kills-the-process-after-uv_signal_stop"],
  ["connect timeout crash", "crashes.html#crash-in-the-connect-callback-after-a-timeout"],
  ["forked child crashes exit", "crashes.html#a-forked-child-crashes-or-hangs-in-exit"],
  ["crash threads", "crashes.html#random-crashes-or-wrong-counts-with-several-threads"],
  ["wrong in release build", "crashes.html#works-in-a-debug-build-wrong-with---release"],
  ["no field data _address", "crashes.html#the-build-fails-after-an-upgrade-no-field-data-available-field-is-_address"],
  ["attempt to compute 1_usize", "crashes.html#the-build-fails-after-an-upgrade-no-field-data-available-field-is-_address"],
  ["wrong libuv version", "crashes.html#a-c-program-with-rust-in-it-uses-the-wrong-libuv-version-or-two"],
  ["Invalid read of size 8 uv__run_closing_handles", "memory.html#invalid-read-or-segmentation-fault-segfault-in-uv__run_closing_handles"],
  ["segfault", "memory.html#invalid-read-or-segmentation-fault-segfault-in-uv__run_closing_handles"],
  ["segmentation fault", "memory.html#invalid-read-or-segmentation-fault-segfault-in-uv__run_closing_handles"],
  ["use after free timer", "memory.html#use-after-free-when-a-connection-with-a-timer-closes"],
  ["Invalid write uv__queue_insert_tail", "memory.html#invalid-write-in-uv__queue_insert_tail"],
  ["Invalid write uv__run_idle", "memory.html#invalid-write-in-uv__run_idle-after-a-close"],
  ["Invalid write uv__work_done", "memory.html#invalid-write-in-uv__work_done-after-uv_cancel"],
  ["uv_async_send invalid read", "memory.html#invalid-read-in-uv_async_send-on-another-thread"],
  ["nested uv_run", "memory.html#a-nested-uv_run-twice-in-one-stack-trace"],
  ["definitely lost", "memory.html#definitely-lost-a-memory-leak-on-every-uv_fs_-call"],
  ["memory leak", "memory.html#definitely-lost-a-memory-leak-on-every-uv_fs_-call"],
  ["still reachable", "memory.html#still-reachable-a-leak-from-uv_loop_init-or-uv_default_loop"],
  ["every callback is late", "callbacks.html#every-callback-is-late-one-of-them-blocks-the-loop"],
  ["never exits", "running.html#the-program-never-exits-uv_run-does-not-return"],
  ["uv_run never returns", "running.html#the-program-never-exits-uv_run-does-not-return"],
  ["block_on hangs", "running.html#a-task-waits-for-ever-block_on-does-not-return"],
  ["uv_run returns immediately", "running.html#the-program-exits-too-early-uv_run-returns-immediately"],
  ["uv_loop_close UV_EBUSY", "running.html#uv_loop_close-returns-uv_ebusy-resource-busy-or-locked"],
  ["resource busy or locked", "running.html#uv_loop_close-returns-uv_ebusy-resource-busy-or-locked"],
  ["port in use after uv_stop", "running.html#the-port-is-still-in-use-after-uv_stop"],
  ["uv_stop another thread", "running.html#uv_stop-or-uv_timer_start-from-another-thread-has-no-effect"],
  ["hangs on exit", "running.html#the-process-hangs-on-exit-after-main-has-returned"],
  ["100% CPU", "running.html#100-cpu-while-nothing-is-happening"],
  ["high cpu usage", "running.html#100-cpu-while-nothing-is-happening"],
  ["UV_ENOBUFS", "running.html#the-read-callback-gets-uv_enobufs-over-and-over"],
  ["poll callback fires forever", "running.html#a-poll-callback-fires-endlessly"],
  ["timer fires early", "callbacks.html#a-timer-fires-too-early"],
  ["repeating timer drift", "callbacks.html#a-repeating-timer-drifts-or-skips-ticks"],
  ["timers order diagram", "callbacks.html#timers-run-in-a-different-order-from-the-diagram"],
  ["prepare callback only once", "callbacks.html#a-prepare-or-check-callback-fires-only-once"],
  ["file callbacks stall", "callbacks.html#file-and-dns-callbacks-stall-while-jobs-run"],
  ["uv_async_send lost messages", "callbacks.html#uv_async_send-loses-messages-fewer-callbacks-than-sends"],
  ["file watcher stops", "callbacks.html#a-file-watcher-stops-firing-after-the-first-save"],
  ["fork", "callbacks.html#events-go-missing-after-fork"],
  ["garbage data", "io.html#the-peer-receives-garbage-or-corrupted-data-under-load"],
  ["truncated reply", "io.html#the-reply-is-truncated-or-writes-fail-with-uv_ecanceled"],
  ["write UV_ECANCELED", "io.html#the-reply-is-truncated-or-writes-fail-with-uv_ecanceled"],
  ["memory grows", "io.html#memory-grows-without-limit-with-a-slow-client"],
  ["messages split", "io.html#messages-arrive-split-or-joined-together"],
  ["every read is UV_EOF", "io.html#every-read-is-treated-as-uv_eof"],
  ["EOF data lost", "io.html#uv_eof-comes-too-early-and-data-is-lost"],
  ["detect disconnect", "io.html#a-dead-connection-is-not-detected-no-callback-after-the-peer-disconnects"],
  ["keepalive", "io.html#a-dead-connection-is-not-detected-no-callback-after-the-peer-disconnects"],
  ["server stops accepting", "io.html#the-server-stops-accepting-connections"],
  ["too many open files", "io.html#clients-are-dropped-with-no-error-or-too-many-open-files-emfile"],
  ["uv_pipe_bind address in use", "io.html#uv_pipe_bind-address-already-in-use-eaddrinuse-after-a-crash"],
  ["unix socket EADDRINUSE", "io.html#uv_pipe_bind-address-already-in-use-eaddrinuse-after-a-crash"],
  ["udp callback twice", "io.html#the-udp-receive-callback-fires-twice-with-nread-0"],
  ["udp broadcast permission denied", "io.html#a-udp-broadcast-fails-with-permission-denied-eacces"],
  ["file writes out of order", "io.html#file-writes-land-out-of-order"],
  ["uv_fs_write incomplete", "io.html#uv_fs_write-succeeds-but-the-file-is-incomplete"],
  ["output cut short", "children.html#a-childs-output-is-cut-short"],
  ["child hangs", "children.html#a-child-hangs-and-never-exits"],
  ["child output buffered", "children.html#a-childs-output-is-delayed-until-it-exits"],
  ["zombie", "children.html#zombie-defunct-child-processes-pile-up"],
  ["defunct", "children.html#zombie-defunct-child-processes-pile-up"],
  ["uv_spawn leak", "children.html#a-leak-or-a-lost-handle-after-uv_spawn-fails"],
  ["blocking after uv_spawn", "children.html#the-loop-blocks-in-a-read-or-write-after-uv_spawn"],
  ["SIGCHLD handler", "children.html#a-sigchld-handler-stops-working-after-uv_spawn"],
  ["killed child exit status 0", "children.html#a-child-that-crashed-or-was-killed-has-exit-status-0"],
  ["/dev/stdout: No such device or address", "children.html#a-child-cannot-open-devstdout-or-devstdin-no-such-device-or-address"],
  ["uv_spawn UV_ENOENT", "children.html#uv_spawn-gives-uv_enoent-for-a-command-that-works-in-the-shell"],
  ["terminal no echo", "children.html#the-terminal-is-left-in-raw-mode-with-no-echo"],
  ["failed printing to stdout", "children.html#failed-printing-to-stdout-resource-temporarily-unavailable-eagain-os-error-11"],
  ["resource temporarily unavailable", "children.html#failed-printing-to-stdout-resource-temporarily-unavailable-eagain-os-error-11"],
  ["output missing C program exits", "io.html#rusts-last-output-is-missing-when-a-c-program-exits"],
  ["serial port", "children.html#no-handle-for-a-serial-port-and-no-call-to-set-its-baud-rate"],
  ["baud rate", "children.html#no-handle-for-a-serial-port-and-no-call-to-set-its-baud-rate"],
  ["FATAL ERROR: Cannot create a handle without a HandleScope", "addons.html#node-aborts-cannot-create-a-handle-without-a-handlescope"],
  ["uv_loop_close() while having open handles", "addons.html#terminating-a-worker-aborts-node-uv_loop_close-while-having-open-handles"],
  ["E5560 must not be called in a fast event context", "addons.html#neovim-e5560-must-not-be-called-in-a-fast-event-context"],
  ["addon nextTick runs late", "addons.html#a-promise-or-nexttick-runs-late-after-an-add-ons-callback"],
  ["addon exception swallowed", "addons.html#an-exception-thrown-in-an-add-ons-callback-vanishes"],
  ["addon second copy of libuv", "addons.html#an-add-on-has-its-own-copy-of-libuv"],
  ["possibly lost", "memory.html#possibly-lost-a-leak-from-pthread_create"],
  ["timer never fires", "callbacks.html#a-timer-never-fires"],
  ["timer late after suspend", "callbacks.html#a-timer-is-late-after-the-computer-sleeps"],
  ["error[E0432]: unresolved import `safe_uv`", "crashes.html#unresolved-import-safe_uv-await_uv-or-libuv_sys2"],
  ["undefined reference to `uv_run'", "crashes.html#linking-fails-undefined-reference-to-uv_run-or-undefined-symbol"],
  ["try next port", "io.html#trying-the-next-port-still-gives-eaddrinuse-on-windows"],
  ["large file write EINVAL", "io.html#a-large-write-fails-with-einval-or-a-read-stops-at-2-gib"],
  ["no output from child", "children.html#a-child-prints-no-output-or-lacks-an-argument-or-its-environment"],
  ["still running after kill", "children.html#a-command-keeps-running-after-uv_process_kill"],
  ["uv_write2 ENOTSOCK", "children.html#uv_write2-fails-or-the-passed-handle-never-arrives"],
];

/** Where an answer's address starts, and what readers type to find it. */
const SUBJECTS = [
  ["crashes.html#silent-exit", "server dies when client disconnects", "server crashes when the client closes the connection", "process exits silently"],
  ["crashes.html#uv_close-assertion-uv__is_closing", "double close", "closing a handle twice crashes"],
  ["crashes.html#linking-fails", "linker error", "rust-lld: error: undefined symbol: uv_loop_init"],
  ["running.html#the-program-never-exits", "program won't exit", "my program doesn't terminate", "loop runs forever", "program never quits", "uv_run hangs"],
  ["running.html#the-program-exits-too-early", "program quits immediately", "loop ends right away"],
  ["running.html#100-cpu", "loop is spinning", "uses a whole core when idle"],
  ["callbacks.html#a-timer-never-fires", "timer doesn't fire", "timer not firing", "timer callback never called", "timer not working"],
  ["callbacks.html#a-timer-fires-too-early", "timer goes off too soon", "timer fires immediately"],
  ["callbacks.html#a-repeating-timer", "setInterval is inaccurate", "timer is not accurate"],
  ["callbacks.html#every-callback-is-late", "event loop freezes", "loop is unresponsive", "callbacks are delayed"],
  ["callbacks.html#uv_async_send-loses", "uv_async_send callback only called once"],
  ["callbacks.html#a-file-watcher-stops", "file watcher only works once"],
  ["io.html#memory-grows", "out of memory", "RAM usage keeps increasing"],
  ["io.html#the-reply-is-truncated", "response is cut off", "client gets incomplete response"],
  ["io.html#messages-arrive-split", "partial message", "messages are merged"],
  ["io.html#the-peer-receives-garbage", "garbled data"],
  ["io.html#the-server-stops-accepting", "server doesn't accept new clients"],
  ["io.html#a-large-write", "file bigger than 2GB", "2 GB limit"],
  ["children.html#a-child-hangs", "subprocess is stuck", "exit callback never called"],
  ["children.html#a-childs-output-is-cut", "child stdout truncated"],
  ["children.html#a-child-prints-no-output", "child environment variables missing", "spawn ignores first argument"],
  ["children.html#a-command-keeps-running", "kill doesn't kill grandchildren"],
  ["children.html#uv_spawn-gives", "spawn command not found", "spawn npm ENOENT windows"],
  ["children.html#uv_write2-fails", "passed socket not received"],
  ["children.html#the-terminal-is-left", "terminal messed up after crash"],
  ["timers/", "stop a timer", "delay a timer"],
  ["reference/errors.html#econnreset", "ECONNRESET", "os error 104", "-104"],
  ["reference/errors.html#enotconn", "ENOTCONN", "enotconn", "Transport endpoint is not connected"],
  ["reference/errors.html#epipe", "broken pipe", "Broken pipe (os error 32)"],
  ["running.html#uv_loop_close-returns", "EBUSY", "UV_EBUSY"],
  ["work/index.html", "threadpool", "thread pool", "thread-pool", "worker pool"],
  ["work/cancelling.html", "canceling", "cancelling", "cancellation"],
  ["process/index.html", "subprocess", "subprocesses", "child process", "spawn"],
  ["udp/names.html", "dns", "DNS lookup", "getaddrinfo"],
  ["tty/index.html", "stdin", "tty"],
  ["signal/", "ctrl-c", "Ctrl+C", "sigterm", "graceful shutdown"],
  ["watch/index.html", "inotify", "file watcher"],
  ["fs/index.html", "filesystem", "file system"],
  ["tcp/backpressure.html", "back pressure", "back-pressure", "backpresure", "backpre", "what is backpressure?"],
  ["tcp/half-close.html", "halfclose", "half close"],
  ["node/ticks.html", "process.nextTick()", "next tick"],
  ["primer/index.html#undefined-behaviour", "undefined behavior", "undefined behaviour"],
  ["licences.html", "license"],
  ["start/why.html", "event loop", "eventloop"],
  ["crashes.html#uv_close-assertion-uv__is_closing", "server: src/unix/core.c:162: uv_close: Assertion `!uv__is_closing(handle)' failed. Aborted (core dumped)"],
  ["memory.html#invalid-read-or", "==4242== Invalid read of size 8 ==4242== at 0x12AB3F: uv__run_closing_handles (core.c:370)"],
  ["reference/errors.html#econnreset", `thread 'main' panicked at src/main.rs:4:5: called \`Result::unwrap()\` on an \`Err\` value: Os { code: 104, kind: ConnectionReset, message: "Connection reset by peer" }`],
];

const site = await openSite();
after(site.close);
const { page } = await site.visit("troubleshooting/index.html");

/**
 * @param {string} selector
 * @returns {Promise<string[]>} Where those links lead, relative to troubleshooting/ if they are in it.
 */
async function targets(selector) {
  const links = await page.locator(selector).evaluateAll((all) => all.map((link) => link.href));
  return links.map((link) => new URL(link)).map((url) => url.pathname.replace("/troubleshooting/", "") + url.hash);
}

/**
 * @param {string} words
 * @returns {Promise<string[]>} The results, best first.
 */
async function search(words) {
  const bar = page.locator("#mdbook-searchbar");
  if (!(await bar.isVisible())) await page.keyboard.press("s");
  await bar.fill(words);
  // mdBook searches when a key is released.
  await bar.press("End");
  await page.locator("#mdbook-searchresults-header").getByText(`for '${words}'`).waitFor();
  return targets("#mdbook-searchresults a");
}

test("every entry has a symptom to search for", async () => {
  assert.deepEqual(new Set(SYMPTOMS.map(([, entry]) => entry)), new Set(await targets("main li a")));
});

for (const [words, entry] of SYMPTOMS) {
  test(`searching for "${words}" finds its entry`, async () => {
    const results = await search(words);
    assert.ok(results.slice(0, FIRST).includes(entry), `ranked ${results.indexOf(entry) + 1}, after ${results.slice(0, FIRST)}`);
  });
}

for (const [answer, ...queries] of SUBJECTS) {
  for (const words of queries) {
    test(`searching for "${words}" finds ${answer}`, async () => {
      const results = (await search(words)).slice(0, FIRST);
      assert.ok(results.some((result) => result.replace(/^\//, "").startsWith(answer)), String(results));
    });
  }
}

/**
 * Reads pages of the site without going to them.
 * @param {string[]} paths
 * @param {string} selector
 * @returns {Promise<{ text: string, data: Record<string, string>, section: string }[]>} Each match, and the address of its section.
 */
function findIn(paths, selector) {
  return page.evaluate(
    async ([paths, selector]) => {
      const found = [];
      for (const path of paths) {
        const html = new DOMParser().parseFromString(await (await fetch(`/${path}`)).text(), "text/html");
        let section;
        for (const element of html.querySelectorAll(`main :is(h1, h2, h3, h4, ${selector})`)) {
          if (element.matches("h1, h2, h3, h4")) section = `/${path}#${element.id}`.replace("/troubleshooting/", "");
          if (element.matches(selector)) found.push({ text: element.textContent, data: { ...element.dataset }, section });
        }
      }
      return found;
    },
    [paths, selector],
  );
}

/**
 * Quicker than `search`, for hundreds of queries.
 * @param {string[]} queries
 * @returns {Promise<string[][]>} The results of each, best first.
 */
async function searchEach(queries) {
  await search("loop");
  return page.evaluate((queries) => {
    const bar = document.getElementById("mdbook-searchbar");
    return queries.map((words) => {
      bar.value = words;
      bar.dispatchEvent(new KeyboardEvent("keyup"));
      const links = [...document.querySelectorAll("#mdbook-searchresults a")];
      return links.map((link) => link.pathname.replace("/troubleshooting/", "") + link.hash);
    });
  }, queries);
}

const chapters = pages().filter((path) => !["print.html", "404.html"].includes(path));

test("each name in the API index finds the section that teaches it, first", async () => {
  const { page: index } = await site.visit("reference/api.html");
  const entries = await index
    .locator("main li > a:first-child:has(code)")
    .evaluateAll((links) => links.map((link) => ({ name: link.textContent, section: link.pathname + link.hash })));
  assert.ok(entries.length > 100, `only ${entries.length} names`);
  assert.equal(entries.length, await index.locator("main li").count());
  for (const spelling of [(name) => name, (name) => `libuv_sys2::${name}()`]) {
    const results = await searchEach(entries.map(({ name }) => spelling(name)));
    assert.deepEqual(entries.filter(({ section }, at) => results[at][0] !== section.replace("/troubleshooting/", "")), []);
  }
});

test("the libraries' page lists the types that rustdoc has, and search finds each", async () => {
  const { page } = await site.visit("reference/libraries.html");
  const paths = (selector) => page.locator(selector).evaluateAll((links) => links.map((link) => link.pathname));
  const listed = await paths("main li > a");
  const manuals = await page.locator('main p > a[href*="rustdoc/"]').evaluateAll((links) => links.map((link) => link.href));
  assert.ok(manuals.length > 1, "this site has no rustdoc: run `cargo xtask build`");
  const documented = [];
  for (const manual of manuals) {
    await page.goto(manual.replace("index.html", "all.html"));
    documented.push(...(await paths(".all-items a")).filter((path) => /\/(struct|enum|trait|type)\./.test(path)));
  }
  // A type that one library takes from another is listed once.
  const nameOf = (path) => path.split(".").at(-2);
  assert.deepEqual(listed.filter((path) => !documented.includes(path)), []);
  assert.deepEqual(documented.filter((path) => !listed.map(nameOf).includes(nameOf(path))), []);
  const results = await searchEach(listed.map(nameOf));
  assert.deepEqual(listed.filter((path, at) => !results[at].slice(0, FIRST).some((it) => it.startsWith(path))), []);
});

test("each error finds its entry first, with and without UV_", async () => {
  const constants = await findIn(["reference/errors.html"], "h3 + p > code:first-child");
  const entries = constants.map(({ text, section }) => ({ name: text, section })).filter(({ name }) => name.startsWith("UV_"));
  assert.ok(entries.length >= 25, `only ${entries.length} errors`);
  for (const prefix of ["UV_", ""]) {
    const results = await searchEach(entries.map(({ name }) => name.replace("UV_", prefix)));
    assert.deepEqual(entries.filter(({ section }, at) => results[at][0] !== section), []);
  }
});

test("each program's name finds a section that shows it, first", async () => {
  const shown = await findIn(chapters, "[data-program]");
  const names = [...new Set(shown.map(({ data }) => data.program))];
  assert.ok(names.includes("tcp_echo_server"));
  const results = await searchEach(names);
  const isShown = (name, at) => shown.some(({ data, section }) => data.program === name && section === results[at][0]);
  assert.deepEqual(names.filter((name, at) => !isShown(name, at)), []);
});

test("search knows every heading by its real address", async () => {
  await search("loop");
  const known = await page.evaluate(() => window.search.doc_urls.filter((url) => !url.startsWith("rustdoc/")));
  const headings = await findIn(chapters, ":is(h1, h2, h3, h4)");
  assert.deepEqual(
    new Set(known.map((url) => `/${url}`.replace("/troubleshooting/", ""))),
    new Set(headings.map(({ section }) => section)),
  );
});

test("all that search downloads is under 600 KB gzipped, with room for the book to grow", async (t) => {
  const { page } = await site.visit("index.html");
  await page.keyboard.press("s");
  await page.locator("#mdbook-searchbar").pressSequentially("timer");
  await page.locator("#mdbook-searchresults a").first().waitFor();
  const loaded = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
  const files = loaded.filter((url) => /search|elasticlunr|mark/.test(url));
  assert.ok(files.some((url) => url.endsWith("/search-the-book.js")), String(files));
  let bytes = 0;
  for (const url of files) bytes += gzipSync(await (await fetch(url)).arrayBuffer()).length;

  // Prose to 130,000 words, and listings by a fifth. Everything is charged the greater of the two.
  const prose = await findIn(chapters, "p, li:not(li li, :has(p)), td");
  const words = prose.reduce((sum, { text }) => sum + text.split(/\s+/).length, 0);
  const grown = Math.round(bytes * Math.max(130_000 / words, 1.2));
  t.diagnostic(`${bytes} bytes for ${words} words, and ${grown} when grown`);
  assert.ok(grown < 600_000, `${grown} bytes`);
});

test("markup in a page or a query stays text in the results", async () => {
  const { page, problems } = await site.visit("index.html");
  const markup = "<img src=x> &amp; zebra";
  await page.route("**/search-the-book.js", async (route) => {
    const section = { url: "index.html#", trail: [markup], title: markup, opens: false, prose: markup, code: "", programs: [], terms: [] };
    const script = await (await route.fetch()).text();
    await route.fulfill({ contentType: "text/javascript", body: script.replace("SECTIONS = [", `$&${JSON.stringify(section)},`) });
  });
  await page.keyboard.press("s");
  await page.locator("#mdbook-searchbar").pressSequentially(markup);
  await page.locator("#mdbook-searchresults-header").getByText(markup).waitFor();
  const first = page.locator("#mdbook-searchresults li").first();
  assert.equal(await first.locator("a").textContent(), `${markup} » ${markup}`);
  assert.equal((await first.locator(".teaser").textContent()).trim(), markup);
  assert.equal(await page.locator("#mdbook-search-wrapper img").count(), 0);
  assert.deepEqual(problems, []);
});

test("a teaser shows the match, even under its other name", async () => {
  await search("ECONNRESET");
  const glossary = page.locator('#mdbook-searchresults li:has(a[href*="glossary.html"]) .teaser');
  assert.match(await glossary.textContent(), /UV_ECONNRESET/);
});

test("odd queries are answered without an error", async () => {
  const { page, problems } = await site.visit("index.html?search=timer");
  await page.locator("#mdbook-searchresults a").first().waitFor();
  for (const words of ["?!", "_", "the", "constructor __proto__", "日本語", "0x10", "x".repeat(5000), "loop ".repeat(500).trim()]) {
    await page.locator("#mdbook-searchbar").fill(words);
    await page.keyboard.press("End");
    assert.ok((await page.locator("#mdbook-searchresults-header").textContent()).includes(`for '${words}'`));
  }
  assert.deepEqual(problems, []);
});

test("a paste searches with no key, and the keys lead to a result", async () => {
  const { page, problems } = await site.visit("loop/index.html");
  await page.keyboard.press("/");
  await page.locator("#mdbook-searchbar").pressSequentially("timer");
  await page.locator("#mdbook-searchresults a").first().waitFor();
  await page.keyboard.press("Escape");
  assert.ok(await page.locator("#mdbook-searchbar").isHidden());

  await page.keyboard.press("s");
  await page.locator("#mdbook-searchbar").evaluate((bar) => {
    bar.value = "debounce";
    bar.dispatchEvent(new InputEvent("input", { inputType: "insertFromPaste" }));
  });
  await page.locator("#mdbook-searchresults-header").getByText("for 'debounce'").waitFor();
  const second = await page.locator("#mdbook-searchresults a").nth(1).evaluate((link) => link.href);
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await page.waitForURL(second);
  await page.locator("main mark").first().waitFor({ state: "attached" });
  assert.deepEqual(problems, []);
});
