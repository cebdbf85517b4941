# What `cpack` makes in the build directory: a Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "watches a running program and names the function to fix")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "\
selfwatch runs an unmodified program with a small agent inside it. When the
program spins, leaks, hangs or dies, the agent captures the evidence, and
selfwatch writes a report with the guilty function, its stacks and a flame
graph. The package also holds selfwatch.h, for programs that report their own
figures, and a library that reads the recordings.")
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The selfwatch project" CACHE STRING "The Maintainer field of the Debian package")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/loaded.cmake)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debianize.cmake)
# With shlibs, a package that links the reader library comes to depend on this one.
file(GENERATE OUTPUT shlibs CONTENT
  "libselfwatch-reader $<TARGET_PROPERTY:selfwatch-reader,SOVERSION> selfwatch (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/triggers ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
