# jobwatt_layer(NAME [USES layer...] [PUBLIC lib...] [PRIVATE lib...])
#
# Makes the folder src/NAME the library jobwatt_NAME. Its headers are reachable only through a link
# in a folder of its own, so a layer cannot include from one that it does not use.
function(jobwatt_layer name)
  cmake_parse_arguments(layer "" "" "USES;PUBLIC;PRIVATE" ${ARGN})
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${folder} ${view}/${name} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(TRANSFORM layer_USES PREPEND jobwatt_)

  add_library(jobwatt_${name} STATIC ${sources})
  target_include_directories(jobwatt_${name} PUBLIC ${view})
  target_link_libraries(jobwatt_${name} PUBLIC ${layer_USES} ${layer_PUBLIC} PRIVATE ${layer_PRIVATE})
endfunction()
