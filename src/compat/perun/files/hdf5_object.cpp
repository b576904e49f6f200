#include "compat/perun/files/hdf5_object.hpp"

#include <hdf5.h>

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::compat::perun {
namespace {

// A month at ten readings a second is a fifth of this.
constexpr hssize_t most_dataset_values = hssize_t{1} << 27;
// Deflate gains a thousandfold at most, so a file that claims more does not hold it.
constexpr hsize_t most_values_per_byte = 1024;
// Such a list holds the ranks of one host.
constexpr hssize_t most_listed_numbers = 1 << 16;

template <class Result>
Result checked(Result result) {
  if (result >= 0) return result;
  std::string reason = "the HDF5 library gives no reason";
  const auto take_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &reason);
  // A failed system call comes with a page of details around its reason.
  constexpr std::string_view system_reason = "error message = '";
  if (const std::size_t at = reason.find(system_reason); at != std::string::npos) {
    reason.erase(0, at + system_reason.size());
    reason = lower_case(reason.substr(0, reason.find('\'')));
  }
  throw Error(printable(reason));
}

hid_t type_of(std::string_view dtype) {
  if (dtype == "float32") return H5T_IEEE_F32LE;
  if (dtype == "uint64") return H5T_STD_U64LE;
  if (dtype == "uint32") return H5T_STD_U32LE;
  return dtype == "int64" ? H5T_STD_I64LE : H5T_IEEE_F64LE;
}

template <class Info>
herr_t collect_name(hid_t /*parent*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

unsigned count_links(hid_t object) {
  H5O_info_t info{};
#if H5_VERSION_GE(1, 12, 0)
  checked(H5Oget_info(object, &info, H5O_INFO_BASIC));
#else
  checked(H5Oget_info2(object, &info, H5O_INFO_BASIC));
#endif
  return info.rc;
}

}  // namespace

Hdf5Object::Hdf5Object(std::int64_t id) : id_(checked(id)) {}

Hdf5Object::~Hdf5Object() {
  if (id_ >= 0) H5Idec_ref(id_);
}

Hdf5Object Hdf5Object::file(const fs::path& path, Access access) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Hdf5Object options(H5Pcreate(H5P_FILE_ACCESS));
  // We change only private copies, and parallel file systems often refuse the library's locks.
  checked(H5Pset_file_locking(options.id_, false, true));
  if (access == Access::create) {
    return Hdf5Object(H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, options.id_));
  }
  return Hdf5Object(
      H5Fopen(path.c_str(), access == Access::read ? H5F_ACC_RDONLY : H5F_ACC_RDWR, options.id_));
}

bool Hdf5Object::has(const std::string& name) const {
  if (checked(H5Lexists(id_, name.c_str(), H5P_DEFAULT)) == 0) return false;
  H5L_info_t link{};
  checked(H5Lget_info(id_, name.c_str(), &link, H5P_DEFAULT));
  return link.type == H5L_TYPE_HARD;
}

std::vector<std::string> Hdf5Object::members() const {
  std::vector<std::string> names;
  checked(H5Literate(id_, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name<H5L_info_t>, &names));
  std::erase_if(names, [&](const std::string& name) { return !has(name); });
  std::ranges::sort(names, naturally_before);
  return names;
}

Hdf5Object Hdf5Object::open(const std::string& name) const {
  if (!has(name)) throw Error(fmt::format(R"("{}" is missing)", printable(name)));
  Hdf5Object member(H5Oopen(id_, name.c_str(), H5P_DEFAULT));
  // With shared groups, a small file could stand for a tree of any size.
  if (count_links(member.id_) > 1) {
    throw Error(fmt::format(R"("{}" is linked more than once)", printable(name)));
  }
  return member;
}

std::optional<std::string> Hdf5Object::attribute_text(const std::string& name) const {
  const Hdf5Object attribute(H5Aopen(id_, name.c_str(), H5P_DEFAULT));
  const Hdf5Object type(H5Aget_type(attribute.id_));
  const Hdf5Object space(H5Aget_space(attribute.id_));
  const hssize_t count = H5Sget_simple_extent_npoints(space.id_);
  const H5T_class_t kind = H5Tget_class(type.id_);
  if (kind == H5T_INTEGER && count > 1 && count <= most_listed_numbers) {
    std::vector<std::int64_t> numbers(count);
    checked(H5Aread(attribute.id_, H5T_NATIVE_INT64, numbers.data()));
    return fmt::format("[{}]", fmt::join(numbers, ", "));
  }
  if (count != 1) return std::nullopt;
  if (kind == H5T_INTEGER || kind == H5T_FLOAT) {
    double number = 0;
    checked(H5Aread(attribute.id_, H5T_NATIVE_DOUBLE, &number));
    return fmt::format("{}", number);
  }
  if (kind != H5T_STRING) return std::nullopt;
  if (checked(H5Tis_variable_str(type.id_)) == 0) {
    std::string text(H5Tget_size(type.id_), '\0');
    checked(H5Aread(attribute.id_, type.id_, text.data()));
    return text.substr(0, text.find('\0'));
  }
  char* text = nullptr;
  checked(H5Aread(attribute.id_, type.id_, static_cast<void*>(&text)));
  const std::unique_ptr<char, decltype(&H5free_memory)> owner(text, H5free_memory);
  return text == nullptr ? "" : text;
}

Metadata Hdf5Object::attributes() const {
  std::vector<std::string> names;
  checked(H5Aiterate2(id_, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name<H5A_info_t>, &names));
  Metadata found;
  for (const std::string& name : names) {
    if (auto text = attribute_text(name)) found.emplace(name, std::move(*text));
  }
  return found;
}

std::vector<double> Hdf5Object::values() const {
  const Hdf5Object layout(H5Dget_create_plist(id_));
  const Hdf5Object space(H5Dget_space(id_));
  const hssize_t count = checked(H5Sget_simple_extent_npoints(space.id_));
  if (count > most_dataset_values) throw Error(fmt::format("it claims {} values", count));
  if (H5Pget_external_count(layout.id_) > 0 || H5Pget_layout(layout.id_) == H5D_VIRTUAL) {
    throw Error("its values are in another file");
  }
  if (const hsize_t bytes = H5Dget_storage_size(id_);
      static_cast<hsize_t>(count) > bytes * most_values_per_byte) {
    throw Error(fmt::format("it claims {} values in {} bytes", count, bytes));
  }
  std::vector<double> values(count);
  if (count > 0) {
    checked(H5Dread(id_, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  }
  return values;
}

Hdf5Object Hdf5Object::add_group(const std::string& name) const {
  const Hdf5Object link(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_char_encoding(link.id_, H5T_CSET_UTF8));
  return Hdf5Object(H5Gcreate2(id_, name.c_str(), link.id_, H5P_DEFAULT, H5P_DEFAULT));
}

Hdf5Object Hdf5Object::add_dataset(const std::string& name, const std::vector<double>& values,
                                   std::string_view dtype) const {
  const hsize_t count = values.size();
  const Hdf5Object space(H5Screate_simple(1, &count, nullptr));
  Hdf5Object dataset(H5Dcreate2(id_, name.c_str(), type_of(dtype), space.id_, H5P_DEFAULT,
                                H5P_DEFAULT, H5P_DEFAULT));
  if (count > 0) {
    checked(H5Dwrite(dataset.id_, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  }
  return dataset;
}

void Hdf5Object::remove(const std::string& name) const {
  if (has(name)) checked(H5Ldelete(id_, name.c_str(), H5P_DEFAULT));
}

void Hdf5Object::set_raw(const std::string& name, std::int64_t stored_type, std::int64_t given_type,
                         const void* value) const {
  if (checked(H5Aexists(id_, name.c_str())) > 0) checked(H5Adelete(id_, name.c_str()));
  const Hdf5Object space(H5Screate(H5S_SCALAR));
  const Hdf5Object attribute(
      H5Acreate2(id_, name.c_str(), stored_type, space.id_, H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute.id_, given_type, value));
}

void Hdf5Object::set(const std::string& name, const std::string& text) const {
  const Hdf5Object type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type.id_, H5T_VARIABLE));
  checked(H5Tset_cset(type.id_, H5T_CSET_UTF8));
  const char* letters = text.c_str();
  set_raw(name, type.id_, type.id_, static_cast<const void*>(&letters));
}

void Hdf5Object::set(const std::string& name, double value, std::string_view dtype) const {
  if (contains(dtype, "int") && value >= (dtype == "uint64" ? 0x1p64 : 0x1p63)) {
    // A double rounds the largest integer up, and the library does not round it back.
    const std::uint64_t largest = UINT64_MAX;
    set_raw(name, type_of(dtype), H5T_NATIVE_UINT64, &largest);
  } else {
    set_raw(name, type_of(dtype), H5T_NATIVE_DOUBLE, &value);
  }
}

void Hdf5Object::set_true(const std::string& name) const {
  const Hdf5Object type(H5Tenum_create(H5T_NATIVE_INT8));
  const std::int8_t no = 0;
  const std::int8_t yes = 1;
  checked(H5Tenum_insert(type.id_, "FALSE", &no));
  checked(H5Tenum_insert(type.id_, "TRUE", &yes));
  set_raw(name, type.id_, type.id_, &yes);
}

void Hdf5Object::flush() const { checked(H5Fflush(id_, H5F_SCOPE_LOCAL)); }

}  // namespace jobwatt::compat::perun
