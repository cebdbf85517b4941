sw_layer(sw_read ROOMS base read
  USES sw_abi sw_zydis PkgConfig::LIBDW PkgConfig::LIBELF PkgConfig::LZMA PkgConfig::JANSSON ${IBERTY} m)
sw_layer(sw_report ROOMS draw profile blame diagnose run library formats page report
  USES sw_read sw_detect PkgConfig::ZLIB)
add_subdirectory(library)

# The assembler embeds scripts, style sheets and templates, so the compiler does not list them as inputs.
file(GLOB embedded CONFIGURE_DEPENDS draw/*.css draw/*.js page/*.html page/*.css page/*.js)
set_source_files_properties(draw/svg.c draw/scripts.c draw/lock_svg.c page/document.c page/incident.c
  PROPERTIES OBJECT_DEPENDS "${embedded}")
