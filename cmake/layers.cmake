# jobwatt_layer(PATH [NAME name] [EXCLUDE regex] [USES layer...] [PUBLIC lib...] [PRIVATE lib...])
#
# Makes the folder src/PATH the library jobwatt_NAME, by default after the path's last part. Its
# headers are reachable only through a link in a folder of its own, so a layer cannot include from
# one that it does not use.
function(jobwatt_layer path)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH parent)
  cmake_parse_arguments(layer "" "NAME;EXCLUDE" "USES;PUBLIC;PRIVATE" ${ARGN})
  if(layer_NAME)
    set(name ${layer_NAME})
  endif()
  set(folder ${PROJECT_SOURCE_DIR}/src/${path})
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${folder} ${view}/${path} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(layer_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${layer_EXCLUDE})
  endif()
  list(TRANSFORM layer_USES PREPEND jobwatt_)

  add_library(jobwatt_${name} STATIC ${sources})
  target_include_directories(jobwatt_${name} PUBLIC ${view})
  target_link_libraries(jobwatt_${name} PUBLIC ${layer_USES} ${layer_PUBLIC} PRIVATE ${layer_PRIVATE})
endfunction()

# jobwatt_link_first(PROGRAM layer...)
#
# The linker keeps the first copy of a template that it meets. For the layers where speed matters,
# that must be their own, and not one that was compiled for size.
function(jobwatt_link_first program)
  foreach(layer ${ARGN})
    target_sources(${program} PRIVATE $<TARGET_OBJECTS:jobwatt_${layer}>)
  endforeach()
endfunction()
