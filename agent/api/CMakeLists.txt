include(GNUInstallDirs)
configure_file(selfwatch.h ${PROJECT_BINARY_DIR}/include/selfwatch.h COPYONLY)
install(FILES selfwatch.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
