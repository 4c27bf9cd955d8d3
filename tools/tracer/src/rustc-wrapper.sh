#!/bin/sh
# Cargo compiles the traced workspace's own crates through this, from the hooks' folder.
hooks=$(dirname "$0")
case " $* " in
  *" --crate-name build_script_"* | *" --crate-type proc-macro "*) is_program= ;;
  *" --crate-type bin "*"/libuv-sys2"*) is_program=yes ;;
  *) is_program= ;;
esac
if [ "$is_program" ]; then
  set -- "$@" "-Clink-arg=$hooks/hooks.o" "-Clink-arg=$(cat "$hooks/wrap")" \
    -Clink-arg=-l:libuv.a -Clink-arg=-lgcc_s -Clink-arg=-lpthread -Clink-arg=-lc
else
  set -- "$@" "-Clink-arg=$hooks/stub.o"
fi
# The coverage pass puts a call to the hooks at the start of each function.
exec "$@" -Cdebuginfo=1 -Cstrip=none -Csplit-debuginfo=off -Cforce-frame-pointers=yes \
  -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=1 \
  -Cllvm-args=-sanitizer-coverage-trace-pc
