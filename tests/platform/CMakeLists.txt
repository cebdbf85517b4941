# Builds only the shop and the harmless programs, for a platform on which scripts/platform does not build selfwatch.
cmake_minimum_required(VERSION 3.18)
project(platform_programs LANGUAGES C CXX)

get_filename_component(top ../.. ABSOLUTE)
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include_directories(${top} ${top}/agent/api)
add_compile_definitions(_GNU_SOURCE)
link_libraries(dl rt) # apart from libc before glibc 2.34

include(../programs.cmake)
sw_test_programs(harmless harmless)
sw_test_programs(programs program)
# Of tests/programs/, the harmless programs load only the libraries.
get_directory_property(targets BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX "^program_")
foreach(target ${targets})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()

file(GLOB shop CONFIGURE_DEPENDS ${top}/examples/shop/*.c)
add_executable(shop ${shop})
target_compile_options(shop PRIVATE -O2 -g -pthread -fno-optimize-sibling-calls)
target_link_options(shop PRIVATE -pthread)
set_target_properties(shop PROPERTIES RUNTIME_OUTPUT_DIRECTORY examples)

add_executable(glibc_version glibc_version.c)
