#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/files.hpp"
#include "compat/perun/files/tree.hpp"

namespace jobwatt::compat::perun {

/// An open file, group or dataset, or another of the library's objects. Types are those that h5py
/// writes, under NumPy's names. Everything throws Error with the library's reason.
class Hdf5Object {
 public:
  enum class Access { read, change, create };
  static Hdf5Object file(const fs::path& path, Access access);

  Hdf5Object(Hdf5Object&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Hdf5Object& operator=(Hdf5Object&&) = delete;
  Hdf5Object(const Hdf5Object&) = delete;
  Hdf5Object& operator=(const Hdf5Object&) = delete;
  ~Hdf5Object();

  /// A link to another file or place is no member, so nothing but this file is ever read.
  bool has(const std::string& name) const;
  std::vector<std::string> members() const;
  Hdf5Object open(const std::string& name) const;
  /// Those that are a text, a number or a list of whole numbers, spelled as Python spells them.
  Metadata attributes() const;
  /// Of a dataset.
  std::vector<double> values() const;

  Hdf5Object add_group(const std::string& name) const;
  Hdf5Object add_dataset(const std::string& name, const std::vector<double>& values,
                         std::string_view dtype) const;
  void remove(const std::string& name) const;
  void set(const std::string& name, const std::string& text) const;
  void set(const std::string& name, double value, std::string_view dtype) const;
  void set_true(const std::string& name) const;
  /// Of a file. A full disk shows here at the latest.
  void flush() const;

 private:
  explicit Hdf5Object(std::int64_t id);

  std::optional<std::string> attribute_text(const std::string& name) const;
  void set_raw(const std::string& name, std::int64_t stored_type, std::int64_t given_type,
               const void* value) const;

  std::int64_t id_;
};

}  // namespace jobwatt::compat::perun
