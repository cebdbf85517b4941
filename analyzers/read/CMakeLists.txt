pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf liblzma)
find_library(IBERTY iberty REQUIRED)
find_library(ZYDIS Zydis REQUIRED)
sw_layer(sw_read sw_abi PkgConfig::ELFUTILS ${IBERTY} ${ZYDIS})
