#include "site/accounting/account/rur_log.hpp"

#include "base/error.hpp"
#include "fuzz/target.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::fuzz {

void rur_log(std::string_view input) {
  static const ScratchFolder folder;
  std::vector<site::JobRecord> records;
  std::string error_text;
  site::read_rur_log(folder.write("rur.log", input), "cluster", {},
                     {.take = [&](site::JobRecord record) { records.push_back(std::move(record)); },
                      .report_error = [&](const std::string& text) { error_text = text; }});
  try {
    require(site::decode_records(encode_records(records)).size() == records.size(), "none is lost");
  } catch (const Error&) {
    require(false, "every record can be spooled");
  }
  if (!error_text.empty()) throw Error(error_text);
}

}  // namespace jobwatt::fuzz
