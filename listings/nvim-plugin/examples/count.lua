vim.opt.runtimepath:prepend(".")

local done = false
require("nvim_plugin").run({ "seq", "100000" }, 0, function(error, status)
  io.write(error or ("status " .. status), ", ", vim.fn.line("$"), " lines\n")
  done = true
end)
io.write("the editor carries on\n")
vim.wait(20000, function() return done end)
