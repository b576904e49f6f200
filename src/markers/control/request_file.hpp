#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "markers/control/command.hpp"

// Commands reach the nodes as lines of a file in the run's folder, which only its owner can write:
// "ID COMMAND", or "ID withdrawn" for one that nobody waits for any more.

namespace jobwatt::markers {

struct PostedCommand {
  std::string id;
  ControlCommand command;
};

/// It is only ever appended to, so a copy can follow it byte by byte.
fs::path request_file(const fs::path& run);

/// Adds whole lines. Throws Error.
void append_requests(const fs::path& run, std::string_view lines);

/// Returns the request's id. Throws Error.
std::string post_request(const fs::path& run, const ControlCommand& command);
void withdraw_request(const fs::path& run, const std::string& id);

/// Follows the file from where it ends now.
class RequestReader {
 public:
  explicit RequestReader(const fs::path& run);

  std::vector<PostedCommand> take_new();

 private:
  fs::path path_;
  std::uint64_t offset_ = 0;
};

}  // namespace jobwatt::markers
