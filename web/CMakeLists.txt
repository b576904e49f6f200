# Bundles the pages with esbuild, and makes them constants in web_files.hpp. Without npm, or where it
# cannot install, they are empty, and only the HTML report and the page of "serve" are left out.
# The source archive has the bundles in bundled/, so it needs no npm.
set(here ${CMAKE_CURRENT_BINARY_DIR})
set(lock ${CMAKE_CURRENT_SOURCE_DIR}/package-lock.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lock})
file(SHA1 ${lock} lock_digest)
set(installed ${here}/node_modules/.installed-${lock_digest})

file(GLOB bundles bundled/*.js bundled/*.css)

find_program(JOBWATT_NPM npm DOC "npm, for the web pages; OFF leaves them out")
if(NOT bundles AND JOBWATT_NPM AND NOT EXISTS ${installed})
  file(COPY package.json ${lock} DESTINATION ${here})
  execute_process(
    COMMAND ${JOBWATT_NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --fetch-retries=1
    WORKING_DIRECTORY ${here} RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE complaint)
  if(status EQUAL 0)
    file(TOUCH ${installed})
  endif()
endif()

if(bundles)
  set(licence_file ${CMAKE_CURRENT_SOURCE_DIR}/bundled/LICENSE)
elseif(JOBWATT_NPM AND EXISTS ${installed})
  set(bundles ${here}/report.js ${here}/runs.js ${here}/live.js ${here}/style.css)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
  # Each bundle has a part of uPlot, so each carries its licence.
  set(licence_file ${here}/node_modules/uplot/LICENSE)
  file(READ ${licence_file} licence)
  string(REGEX REPLACE "[\r\n]+" " " licence "/*! Includes uPlot. ${licence} */")
  add_custom_command(OUTPUT ${bundles} DEPENDS ${sources} ${lock} VERBATIM
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMENT "Bundling the web pages"
    COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${here}/node_modules ${here}/node_modules/.bin/esbuild
            report=src/report/main.ts runs=src/runs/main.ts live=src/live/main.ts
            style=src/style/style.css
            --bundle --minify --target=es2022 --log-level=warning --outdir=${here}
            "--banner:js=${licence}" "--banner:css=${licence}")
elseif(JOBWATT_TESTS)
  message(FATAL_ERROR "The tests need npm, and what it installs for web/.\n${complaint}")
elseif(NOT JOBWATT_NPM STREQUAL "OFF")
  message(WARNING "The web pages are left out: npm is missing or cannot install.\n${complaint}")
endif()

if(bundles)
  list(APPEND bundles ${CMAKE_CURRENT_SOURCE_DIR}/src/live/live.html)
  install(FILES ${licence_file} DESTINATION ${JOBWATT_INSTALL_DATADIR}/licenses/uplot)
endif()

set(header ${here}/include/web_files.hpp)
file(CONFIGURE OUTPUT ${here}/bundles.txt CONTENT "${bundles}")
add_custom_command(OUTPUT ${header} DEPENDS ${bundles} ${here}/bundles.txt embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${header} "-DFILES=${bundles}"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
add_custom_target(web_header DEPENDS ${header})
add_library(web_files INTERFACE)
target_include_directories(web_files SYSTEM INTERFACE ${here}/include)
add_dependencies(web_files web_header)
