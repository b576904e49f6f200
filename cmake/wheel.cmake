# Where things go under "pip install". The command is the executable itself, since a Python script
# in front of it would slow its start and change the job's signals and environment.
# It goes with the data and not with the scripts, so that its way to libexec is the same in the wheel,
# where auditwheel follows it, and in every kind of installation.
set(CMAKE_INSTALL_BINDIR ${SKBUILD_DATA_DIR}/bin)
set(CMAKE_INSTALL_LIBEXECDIR ${SKBUILD_DATA_DIR}/libexec)
set(CMAKE_INSTALL_DATAROOTDIR ${SKBUILD_DATA_DIR}/share)
set(CMAKE_INSTALL_LIBDIR jobwatt/lib)
set(CMAKE_INSTALL_INCLUDEDIR jobwatt/include)
