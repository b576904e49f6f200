# Data flows from measure to recording, analysis, and then views and formats. run, site and compat
# drive that, and cli is the way in. Each folder's CMakeLists.txt says what it is for and may use.
add_subdirectory(base)
add_subdirectory(settings)
add_subdirectory(markers)
add_subdirectory(recording)
add_subdirectory(analysis)
add_subdirectory(measure)
add_subdirectory(views)
add_subdirectory(formats)
add_subdirectory(run)
add_subdirectory(site)
add_subdirectory(compat)
add_subdirectory(cli)
