cmake_minimum_required(VERSION 3.18)
project(ticker CXX)

find_path(UV_INCLUDE uv.h REQUIRED)
find_library(UV_LIBRARY uv REQUIRED)

add_executable(ticker ticker.cpp)
target_compile_features(ticker PRIVATE cxx_std_17)
target_include_directories(ticker PRIVATE ${UV_INCLUDE})
target_link_libraries(ticker PRIVATE ${UV_LIBRARY})
