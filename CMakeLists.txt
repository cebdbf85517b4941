cmake_minimum_required(VERSION 3.19)
project(selfwatch VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(SELFWATCH_WERROR "Treat the strict warnings as errors" OFF)
option(SELFWATCH_TESTS "Build the tests" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE SW_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -ffunction-sections -fdata-sections)

# The product's own source is held to more than the tests and examples.
function(sw_strict target)
  target_compile_options(${target} PRIVATE -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
    -Wformat=2 -Wundef -Wwrite-strings $<$<BOOL:${SELFWATCH_WERROR}>:-Werror>)
endfunction()

# A layer is a static library of every C file under its ROOMS (by default, the current folder), and what it USES.
function(sw_layer target)
  cmake_parse_arguments(layer "" "" "ROOMS;USES" ${ARGN})
  set(patterns *.c)
  if(layer_ROOMS)
    list(TRANSFORM layer_ROOMS APPEND /*.c OUTPUT_VARIABLE patterns)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC ${layer_USES})
  sw_strict(${target})
endfunction()

# Code that runs inside watched programs. Some hooks rely on tail calls, so it is optimised in every build.
function(sw_agent_code target)
  target_compile_options(${target} PRIVATE -O2 -ftls-model=initial-exec -fno-plt -fasynchronous-unwind-tables
    -U_FORTIFY_SOURCE -fno-stack-protector)
endfunction()

foreach(folder agent/arch agent/api agent/abi agent/settings analyzers/detect agent/core agent/watch hooks analyzers
    injector examples packaging)
  add_subdirectory(${folder})
endforeach()

if(SELFWATCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
