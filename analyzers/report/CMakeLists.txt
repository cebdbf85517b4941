pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
sw_layer(sw_report sw_abi $<TARGET_NAME_IF_EXISTS:sw_read> $<TARGET_NAME_IF_EXISTS:sw_detect> PkgConfig::JANSSON m)
