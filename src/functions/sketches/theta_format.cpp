#include <bit>
#include <cstddef>
#include <utility>

#include "functions/sketches/theta_sketch.hpp"
#include "types/types.hpp"

// The serialized forms of compact theta and tuple sketches.
namespace tenon {
namespace {

constexpr std::uint8_t kThetaFamily = 3;
constexpr std::uint8_t kTupleFamily = 9;
/// The last family that DataSketches defines.
constexpr std::uint8_t kMaxFamily = 21;
constexpr std::uint8_t kPlainVersion = 3;
/// A theta sketch whose hashes are stored as bit-packed differences.
constexpr std::uint8_t kPackedVersion = 4;
constexpr std::uint8_t kCompactTupleKind = 1;
constexpr std::uint16_t kDefaultSeedHash = 0x93CC;

constexpr std::uint8_t kReadOnlyFlag = 2;
constexpr std::uint8_t kEmptyFlag = 4;
constexpr std::uint8_t kCompactFlag = 8;
constexpr std::uint8_t kOrderedFlag = 16;
constexpr std::uint8_t kSingleEntryFlag = 32;

struct ThetaHeader {
  /// In 8-byte words. In the plain version, the second word holds the entry count, and the third holds theta.
  std::uint8_t preamble_size = 1;
  std::uint8_t version = kPlainVersion;
  std::uint8_t family = kThetaFamily;
  /// The bit width of a packed sketch, or the kind of a tuple sketch.
  std::uint8_t width_or_kind = 0;
  /// The size of a packed sketch's entry count.
  std::uint8_t count_byte_count = 0;
  std::uint8_t flags = kReadOnlyFlag | kCompactFlag;
  std::uint16_t seed_hash = kDefaultSeedHash;
};

void write_packed(const ThetaSketch& sketch, std::string& bytes) {
  std::uint64_t all_bits = 1;
  std::uint64_t previous = 0;
  for (const ThetaEntry& entry : sketch.entries) all_bits |= entry.hash - std::exchange(previous, entry.hash);
  const int bit_width = std::bit_width(all_bits);
  const std::size_t entry_count = sketch.entries.size();
  ThetaHeader header{.preamble_size = static_cast<std::uint8_t>(sketch.is_exact() ? 1 : 2),
                     .version = kPackedVersion,
                     .width_or_kind = static_cast<std::uint8_t>(bit_width),
                     .count_byte_count = static_cast<std::uint8_t>((std::bit_width(entry_count) + 7) / 8)};
  header.flags |= kOrderedFlag;
  append_little_endian(bytes, header);
  if (!sketch.is_exact()) append_little_endian(bytes, sketch.theta);
  for (int i = 0; i < header.count_byte_count; ++i) bytes.push_back(static_cast<char>(entry_count >> 8 * i));

  uint128 pending_bits = 0;
  int pending_bit_count = 0;
  previous = 0;
  for (const ThetaEntry& entry : sketch.entries) {
    pending_bits = pending_bits << bit_width | (entry.hash - std::exchange(previous, entry.hash));
    for (pending_bit_count += bit_width; pending_bit_count >= 8; pending_bit_count -= 8)
      bytes.push_back(static_cast<char>(pending_bits >> (pending_bit_count - 8)));
  }
  if (pending_bit_count > 0) bytes.push_back(static_cast<char>(pending_bits << (8 - pending_bit_count)));
}

ThetaHeader make_plain_header(const ThetaSketch& sketch, SummaryType type) {
  const bool is_theta = type == SummaryType::None;
  const bool is_empty = is_theta ? sketch.entries.empty() && sketch.is_exact() : sketch.is_empty;
  const bool has_single_entry = sketch.entries.size() == 1 && sketch.is_exact();
  ThetaHeader header;
  if (!is_empty && !has_single_entry) header.preamble_size = sketch.is_exact() ? 2 : 3;
  if (is_empty) header.flags |= kEmptyFlag;
  if (is_theta) {
    header.flags |= kOrderedFlag | (has_single_entry ? kSingleEntryFlag : 0);
    if (is_empty) header.seed_hash = 0;
  } else {
    header.family = kTupleFamily;
    header.width_or_kind = kCompactTupleKind;
  }
  return header;
}

void write_plain(const ThetaSketch& sketch, SummaryType type, std::string& bytes) {
  const ThetaHeader header = make_plain_header(sketch, type);
  append_little_endian(bytes, header);
  const float initial_sampling_rate = type == SummaryType::None ? 1 : 0;
  if (header.preamble_size > 1)
    append_little_endian(bytes, static_cast<std::uint32_t>(sketch.entries.size()), initial_sampling_rate);
  if (header.preamble_size > 2) append_little_endian(bytes, sketch.theta);
  for (const auto& [hash, summary] : sketch.entries) {
    append_little_endian(bytes, hash);
    if (type == SummaryType::Double) append_little_endian(bytes, summary.value, summary.mode);
    if (type == SummaryType::Integer)
      append_little_endian(bytes, static_cast<std::int32_t>(summary.value), summary.mode);
  }
}

std::uint64_t read_theta(SketchReader& reader) {
  const auto theta = reader.read<std::uint64_t>();
  reader.check(theta > 0 && theta <= ThetaSketch::kMaxTheta, "its theta is out of range");
  return theta;
}

ThetaSketch read_packed(SketchReader& reader, const ThetaHeader& header) {
  const int bit_width = header.width_or_kind;
  reader.check(bit_width > 0 && bit_width < 64 && header.count_byte_count <= sizeof(std::uint32_t),
               "its header is invalid");
  ThetaSketch sketch{.is_empty = false};
  if (header.preamble_size > 1) sketch.theta = read_theta(reader);
  std::size_t entry_count = 0;
  for (int i = 0; i < header.count_byte_count; ++i) entry_count |= std::size_t{reader.read<std::uint8_t>()} << 8 * i;
  const char* next_byte = reader.read_bytes((entry_count * bit_width + 7) / 8).data();
  sketch.entries.resize(entry_count);

  uint128 pending_bits = 0;
  int pending_bit_count = 0;
  std::uint64_t hash = 0;
  for (ThetaEntry& entry : sketch.entries) {
    for (; pending_bit_count < bit_width; pending_bit_count += 8)
      pending_bits = pending_bits << 8 | load<std::uint8_t>(next_byte++);
    pending_bit_count -= bit_width;
    hash += static_cast<std::uint64_t>(pending_bits >> pending_bit_count) & ((std::uint64_t{1} << bit_width) - 1);
    entry.hash = hash;
  }
  return sketch;
}

ThetaSketch read_plain(SketchReader& reader, const ThetaHeader& header, SummaryType type) {
  ThetaSketch sketch{.is_empty = false};
  std::size_t entry_count = 1;
  if (header.preamble_size > 1) entry_count = static_cast<std::uint32_t>(reader.read<std::uint64_t>());
  if (header.preamble_size > 2) sketch.theta = read_theta(reader);
  reader.check_remaining(entry_count * sizeof(std::uint64_t));
  sketch.entries.resize(entry_count);
  for (auto& [hash, summary] : sketch.entries) {
    hash = reader.read<std::uint64_t>();
    if (type == SummaryType::None) continue;
    summary.value = type == SummaryType::Double ? reader.read<double>() : reader.read<std::int32_t>();
    summary.mode = reader.read<SummaryMode>();
    reader.check(summary.mode <= SummaryMode::AlwaysOne, "a summary is corrupt, or has another type");
  }
  return sketch;
}

/// Spark has a separate error for a sketch of another family.
void check_family(std::string_view bytes, std::uint8_t family, bool is_theta, std::string_view function) {
  const bool is_other_sketch = family > 0 && family <= kMaxFamily && family != (is_theta ? kThetaFamily : kTupleFamily);
  SketchReader(bytes,
               is_theta ? "THETA_INVALID_INPUT_SKETCH_BUFFER_FAMILY" : "TUPLE_INVALID_INPUT_SKETCH_BUFFER_FAMILY",
               function)
      .check(!is_other_sketch, is_theta ? "it is not a compact theta sketch" : "it is not a tuple sketch");
}

}  // namespace

void ThetaSketch::serialize(std::string& bytes, SummaryType type) const {
  const bool is_packed = type == SummaryType::None && entries.size() > (is_exact() ? 1U : 0U);
  if (is_packed) return write_packed(*this, bytes);
  write_plain(*this, type, bytes);
}

ThetaSketch ThetaSketch::deserialize(std::string_view bytes, SummaryType type, std::string_view function) {
  const bool is_theta = type == SummaryType::None;
  if (bytes.size() > offsetof(ThetaHeader, family))
    check_family(bytes, load<std::uint8_t>(&bytes[offsetof(ThetaHeader, family)]), is_theta, function);
  SketchReader reader(bytes, is_theta ? "THETA_INVALID_INPUT_SKETCH_BUFFER" : "TUPLE_INVALID_INPUT_SKETCH_BUFFER",
                      function);
  const auto header = reader.read<ThetaHeader>();
  const bool is_packed = is_theta && header.version == kPackedVersion;
  reader.check(header.family == (is_theta ? kThetaFamily : kTupleFamily), "its family is unknown");
  reader.check(is_packed || header.version == kPlainVersion, "its version is unknown");
  reader.check(header.preamble_size >= 1 && header.preamble_size <= 3 && (header.flags & kCompactFlag) != 0,
               "its header is invalid");
  if ((header.flags & kEmptyFlag) != 0) return {};
  reader.check(header.seed_hash == kDefaultSeedHash, "its keys were hashed with another seed");
  return is_packed ? read_packed(reader, header) : read_plain(reader, header, type);
}

}  // namespace tenon
