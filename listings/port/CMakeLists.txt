# cmake -B build -DSTAGE=N && cmake --build build
#
# Stage 0 is all C. Stages 1 to 3 each move one more piece. Stage 4 is `cargo run`.
cmake_minimum_required(VERSION 3.19)
project(port C)

set(STAGE 0 CACHE STRING "How many pieces are in Rust, from 0 to 3")
set(LIBRARIES "" CACHE STRING "Other libraries to link")
if(NOT STAGE MATCHES "^[0-3]$")
  message(FATAL_ERROR "STAGE is 0, 1, 2 or 3, not '${STAGE}'. For stage 4, use `cargo run`.")
endif()

set(pieces report deadline echo)
list(SUBLIST pieces 0 ${STAGE} moved)

add_executable(port_server c/main.c)
foreach(piece IN LISTS pieces)
  if(NOT piece IN_LIST moved)
    target_sources(port_server PRIVATE c/${piece}.c)
  endif()
endforeach()
target_link_libraries(port_server PRIVATE ${LIBRARIES})

if(moved)
  include(rust.cmake)
else()
  find_path(UV_INCLUDE uv.h REQUIRED)
  find_library(UV_LIBRARY uv REQUIRED)
  target_include_directories(port_server PRIVATE ${UV_INCLUDE})
  target_link_libraries(port_server PRIVATE ${UV_LIBRARY})
endif()

# This comes last, so that a generated header hides the one that it replaces.
target_include_directories(port_server PRIVATE include)
target_compile_options(port_server PRIVATE -Wall -Wextra -Wno-unused-parameter)
