# jobwatt puts this folder on a plugin's PYTHONPATH, so it needs no Python at build time.
file(GLOB modules CONFIGURE_DEPENDS *.py)
install(FILES ${modules} DESTINATION ${JOBWATT_INSTALL_DATADIR}/python/rur_plugins)
file(MAKE_DIRECTORY ${JOBWATT_BUILD_DATADIR}/python)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${JOBWATT_BUILD_DATADIR}/python/rur_plugins SYMBOLIC)
