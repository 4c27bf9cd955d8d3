-- `nvim -l build.lua [--release]` builds the module, and puts it where `require` looks.

local root = vim.fs.dirname(vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p"))
local command = { "cargo", "build", "--message-format=json-render-diagnostics", unpack(arg or {}) }
local function show(_, text)
  io.stderr:write(text or "")
end
local build = vim.system(command, { cwd = root, stderr = show }):wait()
assert(build.code == 0, "cargo failed")

for line in vim.gsplit(build.stdout, "\n", { trimempty = true }) do
  local message = vim.json.decode(line)
  if message.filenames and vim.list_contains(message.target.kind, "cdylib") then
    -- Writing over the file would crash an editor that has it loaded.
    local module = root .. "/lua/nvim_plugin/native.so"
    assert(vim.uv.fs_copyfile(message.filenames[1], module .. ".new"))
    assert(vim.uv.fs_rename(module .. ".new", module))
  end
end
