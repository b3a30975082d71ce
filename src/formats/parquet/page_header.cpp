#include "formats/parquet/page_header.hpp"

#include <absl/functional/function_ref.h>

#include <initializer_list>
#include <utility>

#include "formats/parquet/rle.hpp"

namespace tenon {
namespace {

using parquet::PageType;
using PageEncoding = parquet::Encoding;

/// A field starts with one byte: the increase of the field id in the high four bits, and this in the low four.
enum class ThriftType : std::uint8_t {
  Stop,
  True,
  False,
  Int8,
  Int16,
  Int32,
  Int64,
  Double,
  Binary,
  List,
  Set,
  Map,
  Struct,
};

constexpr int kTypeBitCount = 4;
constexpr int kTypeMask = 0x0F;

// The ids of the PageHeader fields that hold the header of one type of page.
constexpr int kCrcFieldId = 4;
constexpr int kDataPageFieldId = 5;
constexpr int kDictionaryPageFieldId = 7;
constexpr int kDataPageV2FieldId = 8;

[[noreturn]] void throw_invalid_header() { throw_corrupt_file("a page header is invalid"); }

char encode_field_start(int id_increase, ThriftType type) {
  return static_cast<char>(id_increase << kTypeBitCount | std::to_underlying(type));
}

/// Appends fields with consecutive ids.
void append_int32_fields(std::string& output, std::initializer_list<std::size_t> values) {
  for (const std::size_t value : values) {
    const auto sign_mask = static_cast<std::uint32_t>(static_cast<std::int32_t>(value) >> 31);
    char varint[sizeof(std::uint64_t)];
    output += encode_field_start(1, ThriftType::Int32);
    output.append(varint, write_varint(varint, static_cast<std::uint32_t>(value << 1) ^ sign_mask));
  }
}

/// After the end of the input, every byte reads as 0, which ends each open struct.
class ThriftReader {
 public:
  explicit ThriftReader(std::string_view input) : input_(input) {}

  bool is_truncated() const { return offset_ > input_.size(); }
  std::size_t get_offset() const { return offset_; }

  /// Calls `read_field(id, type)` for each field of a struct. It returns false to have the field's value skipped.
  void read_struct(absl::FunctionRef<bool(int, ThriftType)> read_field, int depth = 0) {
    std::int16_t id = 0;
    for (std::uint8_t byte = read_byte(); to_type(byte) != ThriftType::Stop; byte = read_byte()) {
      const int id_increase = byte >> kTypeBitCount;
      id = static_cast<std::int16_t>(id_increase == 0 ? read_int32() : id + id_increase);
      const ThriftType type = to_type(byte);
      if (!read_field(id, type) && type != ThriftType::True && type != ThriftType::False) skip_value(type, depth);
    }
  }

  std::int32_t read_int32() {
    const auto zigzag = static_cast<std::uint32_t>(read_varint());
    return static_cast<std::int32_t>((zigzag >> 1) ^ -(zigzag & 1));
  }

  std::size_t read_size() {
    const std::int32_t value = read_int32();
    if (value < 0 && !is_truncated()) throw_invalid_header();
    return static_cast<std::size_t>(value);
  }

  /// A value that the library does not know becomes UNDEFINED.
  template <class Enum>
  Enum::type read_enum() {
    return static_cast<Enum::type>(std::min<std::size_t>(read_size(), Enum::UNDEFINED));
  }

 private:
  static ThriftType to_type(int bits) { return static_cast<ThriftType>(bits & kTypeMask); }

  std::uint8_t read_byte() {
    const std::size_t offset = offset_++;
    return offset < input_.size() ? static_cast<std::uint8_t>(input_[offset]) : 0;
  }

  std::uint64_t read_varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint8_t byte = read_byte();
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    throw_invalid_header();
  }

  void skip_bytes(std::uint64_t byte_count) { offset_ += std::min<std::uint64_t>(byte_count, input_.size() + 1); }

  void skip_elements(std::uint64_t element_count, std::initializer_list<ThriftType> types, int depth) {
    for (; element_count > 0 && !is_truncated(); --element_count) {
      for (const ThriftType type : types) skip_value(type, depth + 1);
    }
  }

  void skip_value(ThriftType type, int depth) {
    constexpr int kMaxDepth = 32;
    if (depth > kMaxDepth) throw_invalid_header();
    if (is_truncated()) return;
    switch (type) {
      case ThriftType::True:
      case ThriftType::False:
      case ThriftType::Int8: return skip_bytes(1);
      case ThriftType::Int16:
      case ThriftType::Int32:
      case ThriftType::Int64: read_varint(); return;
      case ThriftType::Double: return skip_bytes(sizeof(double));
      case ThriftType::Binary: return skip_bytes(read_varint());
      case ThriftType::List:
      case ThriftType::Set: {
        const std::uint8_t byte = read_byte();
        const unsigned short_count = byte >> kTypeBitCount;
        return skip_elements(short_count == kTypeMask ? read_varint() : short_count, {to_type(byte)}, depth);
      }
      case ThriftType::Map: {
        const std::uint64_t entry_count = read_varint();
        const std::uint8_t types = entry_count == 0 ? 0 : read_byte();
        return skip_elements(entry_count, {to_type(types >> kTypeBitCount), to_type(types)}, depth);
      }
      case ThriftType::Struct: return read_struct([](int, ThriftType) { return false; }, depth + 1);
      default: throw_invalid_header();
    }
  }

  std::string_view input_;
  std::size_t offset_ = 0;
};

/// Reads a field of DataPageHeader or of DictionaryPageHeader, whose INT fields are a prefix of the former's.
bool read_v1_field(ThriftReader& reader, int id, ThriftType type, PageHeader& header) {
  if (type != ThriftType::Int32) return false;
  switch (id) {
    case 1: header.value_count = reader.read_size(); return true;
    case 2: header.encoding = reader.read_enum<PageEncoding>(); return true;
    case 3: header.definition_level_encoding = reader.read_enum<PageEncoding>(); return true;
    case 4: header.repetition_level_encoding = reader.read_enum<PageEncoding>(); return true;
    default: return false;
  }
}

bool read_v2_field(ThriftReader& reader, int id, ThriftType type, PageHeader& header) {
  constexpr int kIsCompressedFieldId = 7;
  if (id == kIsCompressedFieldId) header.is_compressed = type != ThriftType::False;
  if (type != ThriftType::Int32) return false;
  switch (id) {
    case 1: header.value_count = reader.read_size(); return true;
    case 2: header.null_count = reader.read_size(); return true;
    case 3: header.row_count = reader.read_size(); return true;
    case 4: header.encoding = reader.read_enum<PageEncoding>(); return true;
    case 5: header.definition_levels_size = reader.read_size(); return true;
    case 6: header.repetition_levels_size = reader.read_size(); return true;
    default: return false;
  }
}

bool read_header_field(ThriftReader& reader, int id, ThriftType type, PageHeader& header) {
  if (type == ThriftType::Struct &&
      (id == kDataPageFieldId || id == kDictionaryPageFieldId || id == kDataPageV2FieldId)) {
    const auto read_field = id == kDataPageV2FieldId ? read_v2_field : read_v1_field;
    reader.read_struct(
        [&](int field_id, ThriftType field_type) { return read_field(reader, field_id, field_type, header); });
    return true;
  }
  if (type != ThriftType::Int32) return false;
  switch (id) {
    case 1: header.type = reader.read_enum<PageType>(); return true;
    case 2: header.uncompressed_size = reader.read_size(); return true;
    case 3: header.compressed_size = reader.read_size(); return true;
    case kCrcFieldId: header.crc = static_cast<std::uint32_t>(reader.read_int32()); return true;
    default: return false;
  }
}

}  // namespace

std::string encode_page_header(const PageHeader& header) {
  const bool is_dictionary = header.type == PageType::DICTIONARY_PAGE;
  std::string output;
  append_int32_fields(output, {header.type, header.uncompressed_size, header.compressed_size, header.crc.value_or(0)});
  output +=
      encode_field_start((is_dictionary ? kDictionaryPageFieldId : kDataPageFieldId) - kCrcFieldId, ThriftType::Struct);
  append_int32_fields(output, {header.value_count, header.encoding});
  if (!is_dictionary) append_int32_fields(output, {header.definition_level_encoding, header.repetition_level_encoding});
  return output.append(2, encode_field_start(0, ThriftType::Stop));
}

std::optional<PageHeader> decode_page_header(std::string_view input) {
  // A bit for each of the ids of the type and the two sizes.
  constexpr unsigned kRequiredFields = 0b1110;
  ThriftReader reader(input);
  PageHeader header;
  unsigned present_fields = 0;
  reader.read_struct([&](int id, ThriftType type) {
    if (!read_header_field(reader, id, type, header)) return false;
    present_fields |= 1U << id;
    return true;
  });
  if (reader.is_truncated()) return std::nullopt;
  if ((present_fields & kRequiredFields) != kRequiredFields) throw_invalid_header();
  header.header_size = reader.get_offset();
  return header;
}

}  // namespace tenon
