pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
sw_layer(sw_report sw_abi $<TARGET_NAME_IF_EXISTS:sw_read> $<TARGET_NAME_IF_EXISTS:sw_detect> PkgConfig::JANSSON
  PkgConfig::ZLIB m)

# The assembler embeds the drawings' scripts and style sheets, so the compiler does not list them as inputs.
file(GLOB embedded CONFIGURE_DEPENDS draw/*.css draw/*.js)
set_source_files_properties(draw/svg.c draw/scripts.c draw/lock_svg.c PROPERTIES OBJECT_DEPENDS "${embedded}")
file(GLOB page_files CONFIGURE_DEPENDS page/*.html page/*.css page/*.js)
set_source_files_properties(page/document.c page/incident.c PROPERTIES OBJECT_DEPENDS "${page_files}")
