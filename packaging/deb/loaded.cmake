# Run by cpack. dpkg-shlibdeps finds the libraries that are linked; these are the ones loaded with dlopen.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

# dpkg takes patterns, and either version of mimalloc serves.
set(needed libunwind-x86_64.so.8 "libmimalloc.so.[23]" libmicrohttpd.so.12)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdebuginfod1 | libdebuginfod1t64")

# The packages' names differ between releases, so dpkg is asked.
execute_process(COMMAND dpkg --print-architecture OUTPUT_VARIABLE architecture OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
set(depends)
foreach(library ${needed})
  execute_process(COMMAND dpkg-query --search */${library} OUTPUT_VARIABLE owners ERROR_QUIET)
  if(NOT owners MATCHES "([a-z0-9.+-]+):${architecture}: ")
    message(FATAL_ERROR "No installed package holds ${library}; scripts/packages.txt lists what the build needs")
  endif()
  set(package ${CMAKE_MATCH_1})
  execute_process(COMMAND dpkg-query --show "--showformat=\${source:Upstream-Version}" ${package}:${architecture}
    OUTPUT_VARIABLE version COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND depends "${package} (>= ${version})")
endforeach()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
