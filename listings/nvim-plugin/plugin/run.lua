vim.api.nvim_create_user_command("Run", function(call)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].bufhidden = "wipe"
  vim.bo[buffer].undolevels = -1
  require("nvim_plugin").run({ vim.o.shell, "-c", call.args }, buffer, function(error, status)
    vim.notify(call.args .. ": " .. (error or "exit status " .. status))
  end)
  vim.cmd.sbuffer(buffer)
end, { nargs = 1, complete = "shellcmd", desc = "Stream a command into a new window. Close it to cancel" })
