# Writes OUTPUT, a header with a digest of FILES. Cached summaries carry it, so a change to the
# analysis outdates them without anyone having to remember a version number.
foreach(file IN LISTS FILES)
  file(SHA1 ${file} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA1 digest "${digests}")
file(WRITE ${OUTPUT} "#pragma once\ninline constexpr const char* analysis_version = \"${digest}\";\n")
