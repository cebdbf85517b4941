# Tests and their programs are found by their file names. The first lines of a file may hold these comments:
#   schedule: sleeps | busy | core | alone   a test mostly sleeps; computes (the default); needs a core to itself; needs both
#   suite: slow                              a test gets the label slow, which only `scripts/test --all` runs
#   side: tool | agent | build               what a test is about, as a label; tool, the default, is also run sanitized
#   build: shared                            a program is a shared library
#   flags: -O0    link: m program_plugin     more compiler flags; libraries or linker flags
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
set(SELFWATCH_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that runs the system tests")
option(SELFWATCH_SANITIZE "Build the tool and the unit tests, but not the agent, with ASan and UBSan" OFF)
option(SELFWATCH_FUZZ "Sanitize, and build the libFuzzer targets; needs clang" OFF)

include(programs.cmake)

# `ctest -j 16` shares two cores out as 16 slots, so that two busy tests fit together but neither fits beside
# one that needs a core to itself.
set(slots_sleeps 1)
set(slots_busy 7)
set(slots_core 10)
set(slots_alone 16)

# Gives a test its slots, and its labels: those after `file`, and those of the file's comments.
function(sw_schedule test file)
  sw_directive(${file} schedule kind)
  sw_directive(${file} suite suite)
  sw_directive(${file} side side)
  if(NOT kind AND "incident" IN_LIST ARGN)
    message(FATAL_ERROR "${file} runs for long, so it must state its schedule; most such scripts only sleep")
  elseif(NOT kind)
    set(kind busy)
  endif()
  if(NOT side AND NOT "agent" IN_LIST ARGN)
    set(side tool)
  endif()
  if(NOT DEFINED slots_${kind} OR NOT "${suite}" MATCHES "^(slow)?$" OR NOT "${side}" MATCHES "^(tool|agent|build)?$")
    message(FATAL_ERROR "${file}: unknown schedule, suite or side; see the top of tests/CMakeLists.txt")
  endif()
  # CTest starts the costliest first. Long tests go before their equals, so that none is left to run alone at the end.
  set(labels ${ARGN} ${kind} ${suite} ${side})
  set(cost ${slots_${kind}})
  if("slow" IN_LIST labels OR "harmless" IN_LIST labels)
    string(APPEND cost .5)
  endif()
  set_tests_properties(${test} PROPERTIES PROCESSORS ${slots_${kind}} COST ${cost} TIMEOUT 300 LABELS "${labels}")
endfunction()

function(sw_python_test test file labels)
  add_test(NAME ${test} COMMAND ${SELFWATCH_PYTHON} -B ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/system)
  set_tests_properties(${test} PROPERTIES ENVIRONMENT SW_TEST_BUILD=${PROJECT_BINARY_DIR})
  sw_schedule(${test} ${file} ${labels})
endfunction()

sw_test_programs(programs program)

set(layers)
foreach(layer sw_injector sw_report sw_read sw_core sw_detect sw_settings sw_abi sw_arch)
  if(TARGET ${layer})
    list(APPEND layers ${layer})
  endif()
endforeach()

add_library(sw_unit INTERFACE)
target_link_libraries(sw_unit INTERFACE ${layers} PkgConfig::cmocka m -pthread)
target_compile_options(sw_unit INTERFACE $<$<BOOL:${SELFWATCH_WERROR}>:-Werror>)
# cmocka 2 deprecates assert_in_range in favour of macros that cmocka 1 lacks.
target_compile_definitions(sw_unit INTERFACE CMOCKA_DISABLE_DEPRECATION_WARNINGS SW_TEST_BUILD="${PROJECT_BINARY_DIR}"
  SW_TEST_SOURCE="${PROJECT_SOURCE_DIR}")
if(SELFWATCH_SANITIZE OR SELFWATCH_FUZZ)
  include(sanitize.cmake)
endif()
add_subdirectory(fuzz)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
if(support)
  add_library(sw_test_support STATIC ${support})
  target_link_libraries(sw_test_support PRIVATE sw_unit)
endif()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:sw_test_support> sw_unit)
  add_test(NAME unit/${name} COMMAND ${name})
  sw_schedule(unit/${name} ${source} unit)
endforeach()
target_sources(test_address_map PRIVATE ${PROJECT_SOURCE_DIR}/agent/watch/heap/address_map.c)
target_link_options(test_library PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=strdup)
target_link_libraries(test_out_of_memory PRIVATE sw_attach)
target_link_options(test_out_of_memory PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=strdup,--wrap=vasprintf,--wrap=fopencookie)

file(GLOB system_tests CONFIGURE_DEPENDS system/test_*.py)
foreach(source ${system_tests})
  get_filename_component(name ${source} NAME_WE)
  sw_python_test(system/${name} ${source} system -m unittest -v ${name})
endforeach()

file(GLOB incident_scripts CONFIGURE_DEPENDS incidents/*.sh)
foreach(script ${incident_scripts})
  get_filename_component(name ${script} NAME_WE)
  sw_python_test(incident/${name} ${script} "incident;agent;slow" run_incident.py ${script})
endforeach()

# The rest is about the agent, which is never sanitized.
if(SELFWATCH_SANITIZE OR SELFWATCH_FUZZ)
  return()
endif()

sw_test_programs(harmless harmless)
sw_python_test(harmless/profiled system/run_harmless.py "harmless;agent" run_harmless.py profiled)
foreach(way default thread-timers sigprof no-internals)
  sw_python_test(harmless/${way} system/run_harmless.py "harmless;agent;slow" run_harmless.py ${way})
endforeach()

sw_test_programs(bench bench)
