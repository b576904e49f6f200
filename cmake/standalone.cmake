# JOBWATT_STANDALONE: an installation that needs nothing of the conda environment that built it.
# Small libraries are linked in, since each shared one slows every start. packaging/bundle.py copies the
# others when the build is installed.
set(environment ${JOBWATT_STANDALONE})

# One program may hold this C++ library and load the system's as well, so it exports none of it.
add_link_options(-static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
add_link_options($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-ldl>)  # which that library calls
set_property(TARGET PkgConfig::xxhash PROPERTY INTERFACE_LINK_LIBRARIES ${environment}/lib/libxxhash.a)
set(fmt_library fmt::fmt-header-only)

function(jobwatt_install_bundle)
  set(root "\${CMAKE_INSTALL_PREFIX}")
  if(SKBUILD)
    set(root ${SKBUILD_DATA_DIR})
  endif()
  install(CODE "list(TRANSFORM CMAKE_INSTALL_MANIFEST_FILES PREPEND \"\$ENV{DESTDIR}\" OUTPUT_VARIABLE files)
    execute_process(COMMAND_ERROR_IS_FATAL ANY
      COMMAND \"${environment}/bin/python\" \"${PROJECT_SOURCE_DIR}/packaging/bundle.py\"
              \"\$ENV{DESTDIR}${root}\" \${files})")
endfunction()
