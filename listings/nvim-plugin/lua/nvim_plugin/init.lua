local native = require("nvim_plugin.native")

local M = {}

--- Runs a command, and appends the lines of both its outputs to a buffer. Deleting
--- the buffer cancels it. Whatever it leaves running in its process group is killed.
---@param command string[] A program and its arguments. No shell is involved.
---@param buffer integer A loaded buffer, or 0 for the current one.
---@param on_exit? fun(error: string?, status: integer?) Called once, unless Neovim quits first.
---@return fun() cancel Kills the command. `on_exit` gets the error "cancelled".
function M.run(command, buffer, on_exit)
  vim.validate("command", command, vim.islist, "a list of strings")
  vim.validate("buffer", buffer, "number")
  vim.validate("on_exit", on_exit, "function", true)
  buffer = buffer == 0 and vim.api.nvim_get_current_buf() or buffer
  assert(vim.api.nvim_buf_is_loaded(buffer), "buffer " .. buffer .. " is not loaded")

  local abort, watcher, has_written
  local function append(lines)
    if not watcher then
      return -- These were on their way when the command was cancelled.
    end
    -- An empty buffer has one blank line, which the first of ours replaces.
    local is_empty = not has_written and vim.deep_equal(vim.api.nvim_buf_get_lines(buffer, 0, 2, false), { "" })
    vim.api.nvim_buf_set_lines(buffer, is_empty and 0 or -1, -1, false, lines)
    has_written = true
  end

  local function finish(...)
    if watcher then
      pcall(vim.api.nvim_del_autocmd, watcher) -- It may have gone with its buffer.
      watcher = nil
      abort()
      vim.schedule_wrap(on_exit or function() end)(...)
    end
  end
  local function cancel()
    finish("cancelled")
  end

  abort = assert(native.run(command, append, finish))
  watcher = vim.api.nvim_create_autocmd("BufUnload", { buffer = buffer, callback = cancel })
  return cancel
end

return M
