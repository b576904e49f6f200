#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace jobwatt::formats::paraver {

/// A file without a name, for what does not fit in memory. It lies beside the output, since a
/// cluster's /tmp is often memory. Small amounts never reach the disk. Failures throw Error.
class ScratchFile {
 public:
  explicit ScratchFile(fs::path folder) : folder_(std::move(folder)) {}

  void append(std::string_view bytes);
  std::uint64_t size() const { return stored_ + pending_.size(); }
  /// Fills `into` from `offset` on. Safe on many threads.
  void read(std::uint64_t offset, std::span<char> into) const;

 private:
  void store();

  fs::path folder_;
  Descriptor file_;
  std::uint64_t stored_ = 0;
  std::string pending_;
};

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
  /// A sorted part of the scratch file.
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
