# jobwatt_table(LAYER FILE) lets the layer include "FILE.inc", which is data/FILE as a string literal.
function(jobwatt_table layer file)
  set(source ${PROJECT_SOURCE_DIR}/data/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/tables/${file}.inc CONTENT "R\"table(@text@)table\"\n" @ONLY)
  target_include_directories(jobwatt_${layer} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/tables)
endfunction()
