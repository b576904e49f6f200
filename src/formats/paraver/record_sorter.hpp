#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/paraver/scratch_file.hpp"

namespace jobwatt::formats::paraver {

/// Sorts any amount of records in a fixed amount of memory. Those with equal keys keep their order.
class RecordSorter {
 public:
  using Key = std::pair<std::int64_t, std::int64_t>;
  struct Record {
    Key key;
    std::string_view bytes;
  };

  /// What exceeds `memory` bytes waits in a scratch file in `folder`.
  RecordSorter(const fs::path& folder, std::size_t memory) : scratch_(folder), memory_(memory) {}

  void add(Key key, std::string_view bytes);
  /// The smallest that is left, or null; valid until the next call. Nothing can be added after it.
  const Record* next();

 private:
  struct Entry {
    std::int64_t first_key;
    std::int64_t second_key;
    std::uint32_t offset;
    std::uint32_t size;
  };
  /// A sorted stretch of the scratch file.
  struct Batch {
    std::uint64_t at = 0;
    std::uint64_t end = 0;
    std::string buffer;
    std::size_t used = 0;
    Record first;
  };

  void sort_entries();
  void spill();
  void start_reading();
  bool advance(Batch& batch);
  std::string_view take(Batch& batch, std::size_t size);

  ScratchFile scratch_;
  std::size_t memory_;
  std::string text_;
  std::vector<Entry> entries_;
  std::vector<Batch> batches_;
  bool reading_ = false;
  std::size_t next_entry_ = 0;
  Record current_;
  /// The first key of each batch, as a heap. The batch that was read last is not in it.
  std::vector<std::pair<Key, std::size_t>> heap_;
  std::size_t last_batch_ = 0;
};

}  // namespace jobwatt::formats::paraver
