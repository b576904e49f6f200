# Every setting, declared once in settings.cpp, and how flags, variables and files set it.
# It uses only base.
jobwatt_layer(settings USES base PRIVATE tomlplusplus_headers)
jobwatt_table(settings countries.tsv)
