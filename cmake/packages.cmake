# "cpack" in a build folder makes a Debian package and a tarball that works wherever it is unpacked.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PACKAGE_CONTACT "The jobwatt project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(module_file ${PROJECT_BINARY_DIR}/modulefile)
configure_file(packaging/modulefile.in ${module_file} @ONLY)
install(FILES ${module_file} DESTINATION share/modulefiles/jobwatt RENAME ${PROJECT_VERSION})

# The Debian package tells Debian's Python where the module is.
file(WRITE ${PROJECT_BINARY_DIR}/jobwatt.pth "../../../${JOBWATT_INSTALL_PYTHONDIR}\n")
install(CODE "if(CMAKE_INSTALL_PREFIX MATCHES /usr$)
  file(INSTALL \"${PROJECT_BINARY_DIR}/jobwatt.pth\"
       DESTINATION \"\${CMAKE_INSTALL_PREFIX}/lib/python3/dist-packages\")
endif()")
include(CPack)
