# The man page and the shells' completions, which the built program writes.
set(written_files)
function(jobwatt_written format file destination)
  set(path ${PROJECT_BINARY_DIR}/manual/${file})
  add_custom_command(OUTPUT ${path} DEPENDS jobwatt $<TARGET_NAME_IF_EXISTS:jobwatt-extras>
                     COMMAND jobwatt help --format ${format} > ${path})
  install(FILES ${path} DESTINATION ${destination})
  set(written_files ${written_files} ${path} PARENT_SCOPE)
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/manual)
jobwatt_written(man jobwatt.1 ${CMAKE_INSTALL_DATAROOTDIR}/man/man1)
jobwatt_written(bash jobwatt ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions)
jobwatt_written(zsh _jobwatt ${CMAKE_INSTALL_DATAROOTDIR}/zsh/site-functions)
add_custom_target(manual ALL DEPENDS ${written_files})
