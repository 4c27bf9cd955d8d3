#!/bin/sh
# Fails unless all of a program's libuv comes from libport.a: one-libuv.sh PROGRAM MAP
# MAP is what the linker wrote for `--cref -Map`. Linux only.
set -eu

# In the map, a line that starts with a symbol names the file that defines it.
linked=$(sed -n '/^uv_/ { s/([^(]*)$//; s|.*[ /]||; p; }' "$2")
loaded=$(ldd "$1" | grep -o 'libuv[^ /]*\.so' || true)
sources=$(printf '%s\n' $linked $loaded | sort -u)

if [ "$sources" != libport.a ]; then
  echo "error: libuv must come from libport.a alone, but comes from:" $sources >&2
  exit 1
fi
