# Gives port_server the pieces in `moved` from Rust, with their headers and Rust's libuv.

find_program(CARGO cargo REQUIRED)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Cargo.lock)

# Ask cargo where it builds, and where it has put libuv's source.
execute_process(COMMAND ${CARGO} metadata --quiet --format-version 1
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE metadata)
if(NOT metadata MATCHES "\"manifest_path\":\"([^\"]*/libuv-sys2[^\"/]*)/Cargo.toml\"")
  message(FATAL_ERROR "`cargo metadata` did not find libuv-sys2")
endif()
set(libuv_sys2 ${CMAKE_MATCH_1})
string(JSON target_folder GET "${metadata}" target_directory)

if(CMAKE_BUILD_TYPE MATCHES "Rel")
  set(profile release)
  set(built ${target_folder}/release/libport.a)
else()
  set(profile dev)
  set(built ${target_folder}/debug/libport.a)
endif()

# Each stage has a folder of its own, so that none sees the headers of another.
set(out ${PROJECT_BINARY_DIR}/stage${STAGE})
file(MAKE_DIRECTORY ${out})
set(also_in_report src/stats.rs)
foreach(piece IN LISTS moved)
  list(APPEND headers ${out}/${piece}.h)
  list(APPEND write_headers COMMAND ${CARGO} run --quiet --package headers --
    ${out}/${piece}.h src/ffi/${piece}.rs ${also_in_${piece}})
endforeach()
list(JOIN moved , features)

add_custom_target(rust
  COMMAND ${CARGO} build --lib --profile ${profile}
    --no-default-features --features ${features}
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${built} ${out}
  ${write_headers}
  BYPRODUCTS ${out}/libport.a ${headers}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
add_dependencies(port_server rust)

target_include_directories(port_server PRIVATE ${out} ${libuv_sys2}/libuv/include)
target_link_libraries(port_server PRIVATE ${out}/libport.a pthread dl m)

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_libraries(port_server PRIVATE rt util)
  target_link_options(port_server PRIVATE LINKER:--cref,-Map=port_server.map)
  add_custom_command(TARGET port_server POST_BUILD VERBATIM
    COMMAND sh ${PROJECT_SOURCE_DIR}/one-libuv.sh $<TARGET_FILE:port_server> port_server.map)
else()
  message(WARNING "Not checked on this system: that the program has only one libuv")
endif()
