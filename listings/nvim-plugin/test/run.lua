-- `nvim -l test/run.lua`, after a build. Each test that quits has an editor of its own.

vim.opt.runtimepath:prepend(vim.fn.getcwd())
-- A plugin manager may load us from a coroutine, which is long gone when a task calls back.
local plugin = coroutine.wrap(function() return (require("nvim_plugin")) end)()
collectgarbage()

local function wait(condition)
  assert(vim.wait(20000, condition, 2), "timed out")
end

local function same(found, wanted)
  assert(vim.deep_equal(found, wanted), vim.inspect(found) .. " is not " .. vim.inspect(wanted))
end

local function has_ended(pid)
  local state = vim.system({ "ps", "-o", "stat=", "-p", pid }):wait().stdout
  return not state:find("^%s*[^Z%s]")
end

local function start(script, ...)
  local job = { buffer = vim.api.nvim_create_buf(false, true) }
  job.cancel = plugin.run({ "sh", "-c", script, ... }, job.buffer, function(error, status)
    job.outcome = error or status
  end)
  function job.lines()
    return vim.api.nvim_buf_get_lines(job.buffer, 0, -1, false)
  end
  function job.first_line()
    wait(function() return job.lines()[1] ~= "" end)
    return job.lines()[1]
  end
  function job.wait()
    wait(function() return job.outcome ~= nil end)
    return job.outcome
  end
  return job
end

local function test(name, body)
  body()
  io.write("ok: ", name, "\n")
end

local SLEEPER = "sleep 600 & echo $!; wait"

test("every line arrives, in order", function()
  local job = start("seq 100000")
  same(job.wait(), 0)
  same(table.concat(job.lines(), "\n") .. "\n", vim.fn.system("seq 100000"))
end)

test("a BOM, CRLF, bytes that are not text, and a last line with no end", function()
  local job = start([[printf '\357\273\277\r\na\r\n\377\000b\n\nlast']])
  same(job.wait(), 0)
  same(job.lines(), { "", "a", "\255\0b", "", "last" })
end)

test("a character and a CRLF are split between reads", function()
  local gate = vim.fn.tempname()
  local pause = 'until [ -e "$0" ]; do sleep 0.01; done; rm "$0";'
  local job = start([[printf '1\n\303';]] .. pause .. [[printf '\251\n2\r';]] .. pause .. "echo", gate)
  for count = 1, 2 do
    wait(function() return #job.lines() == count and job.lines()[1] == "1" end)
    vim.fn.writefile({}, gate)
  end
  same(job.wait(), 0)
  same(job.lines(), { "1", "é", "2" })
end)

test("failures are reported", function()
  local job = start("echo sorry >&2; exit 3")
  same({ job.wait(), job.lines() }, { 3, { "sorry" } })
  same(start("kill -9 $$").wait(), 137)
  assert(select(2, pcall(plugin.run, { "absent" }, 0)):find("cannot run absent: no such file"))
  assert(select(2, pcall(plugin.run, {}, 0)):find("the command is empty"))
  job = start("echo; sleep 600")
  vim.bo[job.buffer].modifiable = false
  assert(job.wait():find("not 'modifiable'"))
end)

test("an endless command waits for the editor, whose timers still fire", function()
  local job, batches = start("yes"), 0
  vim.api.nvim_buf_attach(job.buffer, false, { on_lines = function() batches = batches + 1 end })
  -- The loop turns, but what is scheduled has to wait.
  vim.wait(200, nil, nil, true)
  same(batches, 0)
  vim.schedule(job.cancel)
  same(job.wait(), "cancelled")
  assert(batches <= 1, "batches were queued")

  job = start("yes")
  vim.wait(200, nil, nil, true)
  job.cancel()
  same({ job.wait(), job.lines() }, { "cancelled", { "" } })

  job = start("yes")
  job.first_line()
  vim.defer_fn(job.cancel, 1)
  same(job.wait(), "cancelled")
end)

for _, way in ipairs({ "cancel", "bdelete", "bwipeout" }) do
  test(way .. " kills the command and its children", function()
    local job = start(SLEEPER)
    local pid = job.first_line()
    assert(not has_ended(pid))
    if way == "cancel" then job.cancel() else vim.cmd[way](job.buffer) end
    same(job.wait(), "cancelled")
    wait(function() return has_ended(pid) end)
  end)
end

-- With `noautocmd` there is no VimLeavePre, so Neovim closes our handles itself.
for _, case in ipairs({ { "qa!", 0 }, { "cquit 7", 7 }, { "SIGTERM", 1 }, { "noautocmd qa!", 0 } }) do
  local way, status = unpack(case)
  test(way .. " leaves nothing behind", function()
    local log, errors, exited = vim.fn.tempname(), "", nil
    local editor = vim.fn.jobstart({ vim.v.progpath, "--clean", "-n", "--embed", "--headless", "--cmd", "set rtp^=." }, {
      rpc = true,
      env = { NVIM_LOG_FILE = log },
      on_stderr = function(_, lines) errors = errors .. table.concat(lines) end,
      on_exit = function(_, code) exited = code end,
    })
    vim.rpcrequest(editor, "nvim_command", "Run while echo busy; do :; done")
    vim.rpcrequest(editor, "nvim_command", "Run " .. SLEEPER)
    local pid = ""
    while pid == "" do
      pid = vim.rpcrequest(editor, "nvim_get_current_line")
    end
    assert(not has_ended(pid))
    if way == "SIGTERM" then
      vim.uv.kill(vim.fn.jobpid(editor), "sigterm")
    else
      vim.rpcnotify(editor, "nvim_command", way)
    end
    wait(function() return exited ~= nil end)
    same(exited, status)
    assert(not errors:find("panicked"), errors)
    -- Neovim logs this when it has waited in vain for its loop to close.
    assert(not table.concat(vim.fn.readfile(log)):find("hang?", 1, true), "the exit was delayed")
    wait(function() return has_ended(pid) end)
  end)
end
