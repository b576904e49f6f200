# libjobwatt is loaded into other people's programs, so it needs only libc and exports only its API.
add_library(libjobwatt SHARED api.cpp attach.cpp host.cpp session.cpp workers.cpp
            ../shm/registration.cpp ../shm/thread_writer.cpp)
target_include_directories(libjobwatt PRIVATE ../..
                           PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_options(libjobwatt PRIVATE -fno-exceptions -fno-rtti -U_GLIBCXX_ASSERTIONS)
target_link_libraries(libjobwatt PRIVATE Threads::Threads)
# It cannot be unloaded: threads that end and forks call into it.
target_link_options(libjobwatt PRIVATE LINKER:--as-needed,--gc-sections,-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(libjobwatt PROPERTIES OUTPUT_NAME jobwatt EXPORT_NAME jobwatt SOVERSION 0
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LINKER_LANGUAGE C
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(jobwatt-config-version.cmake COMPATIBILITY SameMajorVersion)
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(jobwatt.pc.in jobwatt.pc @ONLY)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/jobwatt)
install(TARGETS libjobwatt EXPORT jobwatt-targets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/jobwatt TYPE INCLUDE)
install(EXPORT jobwatt-targets NAMESPACE jobwatt:: DESTINATION ${package})
install(FILES jobwatt-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/jobwatt-config-version.cmake
        DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jobwatt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
