-- WRONG ON PURPOSE: the first edit is made from a libuv callback.
local done = false
local function edit(place)
  local _, error = pcall(vim.api.nvim_buf_set_lines, 0, 0, -1, false, { "hello" })
  io.write(place, ": ", error or "edited", "\n")
end

vim.uv.new_timer():start(0, 0, function()
  edit("in the callback")
  vim.schedule(function()
    edit("scheduled")
    done = true
  end)
end)
vim.wait(20000, function() return done end)
