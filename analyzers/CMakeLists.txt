pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET GLOBAL libdw libelf liblzma)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
find_library(IBERTY iberty REQUIRED)
find_library(ZYDIS Zydis REQUIRED)

sw_layer(sw_read ROOMS base read USES sw_abi PkgConfig::ELFUTILS PkgConfig::JANSSON ${IBERTY} ${ZYDIS} m)
sw_layer(sw_report ROOMS draw profile blame diagnose run library formats page report
  USES sw_read sw_detect PkgConfig::ZLIB)
add_subdirectory(library)

# The assembler embeds scripts, style sheets and templates, so the compiler does not list them as inputs.
file(GLOB embedded CONFIGURE_DEPENDS draw/*.css draw/*.js page/*.html page/*.css page/*.js)
set_source_files_properties(draw/svg.c draw/scripts.c draw/lock_svg.c page/document.c page/incident.c
  PROPERTIES OBJECT_DEPENDS "${embedded}")
