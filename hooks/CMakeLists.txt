file(GLOB sources CONFIGURE_DEPENDS *.c signals/*.c)
add_library(selfwatch_agent SHARED ${sources})
set_target_properties(selfwatch_agent PROPERTIES OUTPUT_NAME selfwatch LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(selfwatch_agent PRIVATE sw_watch sw_core)
# Lazy binding would need kilobytes of stack in a signal handler.
target_link_options(selfwatch_agent PRIVATE -Wl,-z,now,-z,defs,-z,nodelete,-z,start-stop-visibility=hidden,--gc-sections,-Bsymbolic,--as-needed,--build-id)
set(versions ${PROJECT_SOURCE_DIR}/agent/arch/${CMAKE_SYSTEM_PROCESSOR}/versions.map)
target_link_options(selfwatch_agent PRIVATE -Wl,--version-script=${versions})
set_target_properties(selfwatch_agent PROPERTIES LINK_DEPENDS ${versions})

# One file must load on old glibc too, whichever it was built on. Before 2.34 libdl and libpthread are libraries of
# their own, so the agent is linked against stand-ins for them, which have only the names and versions of the maps.
foreach(library libdl.so.2 libpthread.so.0)
  set(map ${PROJECT_SOURCE_DIR}/agent/arch/${CMAKE_SYSTEM_PROCESSOR}/link/${library}.map)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${map})
  file(STRINGS ${map} names REGEX "^ +[a-z]")
  list(TRANSFORM names REPLACE " +([a-z0-9_]+).*" "void \\1(void) {}")
  list(FILTER names INCLUDE REGEX "void")
  list(JOIN names "\n" source)
  # Unversioned, so that the weak reference to the flag asks for no version of glibc.
  file(CONFIGURE OUTPUT ${library}.c CONTENT "${source}\nchar __libc_single_threaded;\n")
  string(MAKE_C_IDENTIFIER sw_link_${library} target)
  add_library(${target} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${library}.c)
  set_target_properties(${target} PROPERTIES NO_SONAME ON C_VISIBILITY_PRESET default LINK_DEPENDS ${map}
    EXPORT_COMPILE_COMMANDS OFF)
  target_link_options(${target} PRIVATE -Wl,-soname,${library},--version-script=${map})
  add_dependencies(selfwatch_agent ${target})
  target_link_options(selfwatch_agent PRIVATE "-Wl,--push-state,--no-as-needed,-l${target},--pop-state")
  target_link_options(selfwatch_agent BEFORE PRIVATE "-L${CMAKE_CURRENT_BINARY_DIR}")
  set_property(TARGET selfwatch_agent APPEND PROPERTY LINK_DEPENDS ${map})
endforeach()
# These newer functions have fallbacks in agent/core/glibc/.
target_link_options(selfwatch_agent PRIVATE -Wl,--wrap=_dl_find_object,--wrap=mallinfo2,--wrap=strerrordesc_np)
# Some linkers turn these on by default, and each would need a GLIBC_ABI_* version.
include(CheckLinkerFlag)
foreach(feature pack-relative-relocs mark-plt)
  string(MAKE_C_IDENTIFIER linker_knows_${feature} known)
  check_linker_flag(C -Wl,--fatal-warnings,-z,no${feature} ${known})
  target_link_options(selfwatch_agent PRIVATE $<$<BOOL:${${known}}>:-Wl,-z,no${feature}>)
endforeach()
sw_strict(selfwatch_agent)
sw_agent_code(selfwatch_agent)
