#include "execution/memoized_expr.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "common/errors.hpp"
#include "common/simd_dispatch.hpp"
#include "functions/evaluate.hpp"
#include "functions/skipped_operands.hpp"
#include "runtime/task_context.hpp"
#include "vector/dictionary_builder.hpp"
#include "vector/gather.hpp"
#include "vector/payload_size.hpp"
#include "vector/value_range.hpp"

namespace tenon {
namespace {

constexpr std::string_view kMemoizeName = "memoize";
constexpr std::uint64_t kMaxIntegerRangeWidth = 1 << 15;
/// A table is discarded when its results exceed this size.
constexpr std::size_t kMaxResultBytes = 2 << 20;
/// After a table in which values rarely repeated, this many times its rows are evaluated without one.
constexpr std::size_t kBypassFactor = 8;

/// The values that a column can have in some batches: the entries of a dictionary, or a range of integers. The key of a
/// value is its index among them, and the key of NULL is `size`.
struct Domain {
  /// Returns nullopt if `input` has no domain that is small enough to enumerate.
  static std::optional<Domain> find(const Vector& input) {
    if (input.is_dictionary()) return Domain{.dictionary = input.children, .size = input.dictionary().size};
    if (!input.is_flat() || is_string_or_binary(input.type)) return std::nullopt;
    const std::optional<ValueRange> range = find_narrow_range({&input, 1}, kMaxIntegerRangeWidth);
    return range ? std::optional(from_range(*range)) : std::nullopt;
  }
  static Domain from_range(ValueRange range) { return {.range = range, .size = get_range_width(range) + 1}; }

  bool contains(const Domain& other) const {
    if (!range || !other.range) return !range && !other.range && dictionary.lock() == other.dictionary.lock();
    return range->min <= other.range->min && other.range->max <= range->max;
  }

  /// Returns a domain that also has the range of `other`, if that is narrow enough.
  Domain try_extend(const Domain& other) const {
    if (!range || !other.range) return *this;
    const ValueRange merged = merge_ranges(*range, *other.range);
    return get_range_width(merged) <= kMaxIntegerRangeWidth ? from_range(merged) : *this;
  }

  Buffer compute_keys(const Vector& input) const {
    if (!range && !input.validity) return input.values;
    const SelectionVector keys(input.size);
    visit_integer(range ? input.type : IntegerType, [&]<class T>(T) {
      const auto subtract_min = [min = static_cast<RowIndex>(range ? range->min : 0)](T value) {
        return static_cast<RowIndex>(value) - min;
      };
      transform_all(keys.data(), input.size, subtract_min, input.data<T>());
    });
    if (input.validity) {
      const auto replace_null = [null_key = static_cast<RowIndex>(size)](RowIndex key, std::uint8_t is_valid) {
        return is_valid ? key : null_key;
      };
      transform_all(keys.data(), input.size, replace_null, keys.data(), input.valid());
    }
    return keys.buffer();
  }

  std::weak_ptr<const std::vector<Vector>> dictionary{};
  std::optional<ValueRange> range{};
  std::size_t size = 0;
};

/// The results of an expression for those values of a domain that rows have had so far.
class MemoTable {
 public:
  MemoTable(Domain domain, const DataType& result_type)
      : domain_(std::move(domain)),
        positions_(domain_.size + 1, kNoRow),
        builder_(is_string_or_binary(result_type) ? IntegerType : result_type) {
    if (is_string_or_binary(result_type)) strings_.emplace(result_type);
  }

  const Domain& domain() const { return domain_; }
  std::size_t row_count() const { return row_count_; }
  bool is_full() const { return byte_count_ > kMaxResultBytes; }
  /// Whether at least a quarter of the rows reused a result.
  bool is_effective() const { return builder_.size() * 4 <= row_count_ * 3; }

  /// Returns the result of `expr` for each row of `input`, which is its column `column_id`. After an exception the
  /// table must be discarded.
  Vector look_up(const ExprPtr& expr, ColumnId column_id, const Vector& input) {
    row_count_ += input.size;
    const Buffer key_buffer = domain_.compute_keys(input);
    const RowIndices keys(key_buffer.as<RowIndex>(), input.size);
    if (results_by_key_.size > domain_.size || (results_by_key_.size > 0 && !input.validity))
      return take(results_by_key_, keys);
    const SelectionVector positions(input.size);
    if (!find_positions(keys, positions)) {
      const std::vector<RowIndex> rows = assign_missing_positions(keys, positions);
      append_results(evaluate(expr, {rows.size(), {{column_id, flatten(take(input, rows))}}}));
    }
    return take(results_, positions);
  }

 private:
  /// Returns false if some key has no result yet.
  bool find_positions(RowIndices keys, const SelectionVector& row_positions) const {
    const RowIndex* __restrict positions = positions_.data();
    RowIndex* __restrict out = row_positions.data();
    RowIndex max_position = 0;
    for (std::size_t row = 0; row < keys.size(); ++row)
      max_position = std::max(max_position, out[row] = positions[keys[row]]);
    return max_position != kNoRow;
  }

  /// Returns the first row of each key that has no result yet.
  std::vector<RowIndex> assign_missing_positions(RowIndices keys, const SelectionVector& row_positions) {
    std::vector<RowIndex> rows;
    for (RowIndex row = 0; row < keys.size(); ++row) {
      if (row_positions[row] != kNoRow) continue;
      RowIndex& position = positions_[keys[row]];
      if (position == kNoRow) {
        position = static_cast<RowIndex>(builder_.size() + rows.size());
        rows.push_back(row);
      }
      row_positions[row] = position;
    }
    return rows;
  }

  void append_results(const Vector& values) {
    byte_count_ += values.size * get_byte_width(values.type) +
                   count_payload_bytes(values, {.size = static_cast<RowIndex>(values.size)});
    if (strings_) {
      append_strings(values);
    } else {
      builder_.append_rows(values, make_row_sequence(values.size));
      results_ = builder_.finish();
    }
    const std::size_t key_count = domain_.size + (positions_[domain_.size] != kNoRow);
    if (builder_.size() == key_count) results_by_key_ = take(results_, RowIndices(positions_).first(key_count));
  }

  /// The dictionary keeps its identity until it gets a new string, since its consumers cache by that identity.
  void append_strings(const Vector& values) {
    Vector codes = Vector::make_flat(IntegerType, strings_->add_all(values));
    codes.validity = get_flat_validity(values);
    builder_.append_rows(codes, make_row_sequence(codes.size));
    codes = builder_.finish();
    const bool is_unchanged = results_.children && results_.dictionary().size == strings_->size();
    results_ = Vector::make_dictionary(is_unchanged ? results_.children : strings_->finish(), codes.values, codes.size);
    results_.validity = codes.validity;
  }

  Domain domain_;
  /// For each key, the index of its result in `results_`, or kNoRow.
  SelectionVector positions_;
  /// The results, or for strings their codes in `strings_`.
  VectorBuilder builder_;
  std::optional<DictionaryBuilder> strings_;
  Vector results_;
  /// Empty until every value of the domain has a result. It saves the lookup in `positions_`.
  Vector results_by_key_;
  std::size_t row_count_ = 0;
  std::size_t byte_count_ = 0;
};

/// Returns the size of the largest domain for which the batch `input` gets a new table.
std::size_t get_max_domain_size(const Vector& input) {
  // Integers in a narrow range are often unique ids, whereas dates and dictionary entries repeat in later batches.
  constexpr std::size_t kMinRowsPerInteger = 2;
  constexpr std::size_t kMaxValuesPerRow = 16;
  return is_integral(input.type) ? input.size / kMinRowsPerInteger : input.size * kMaxValuesPerRow;
}

/// One worker's cache for one expression.
class MemoCache {
 public:
  /// Returns null if `input` should be evaluated directly.
  MemoTable* find_table(const Vector& input, const DataType& result_type) {
    if (bypassed_row_count_ > 0) {
      bypassed_row_count_ -= std::min(bypassed_row_count_, input.size);
      return nullptr;
    }
    std::optional<Domain> domain = Domain::find(input);
    if (!domain) return nullptr;
    if (table_ && table_->domain().contains(*domain)) return &*table_;
    if (table_) domain = domain->try_extend(table_->domain());
    discard_table();
    if (bypassed_row_count_ > 0 || domain->size > get_max_domain_size(input)) return nullptr;
    return &table_.emplace(*std::move(domain), result_type);
  }

  void discard_table() {
    if (table_ && !table_->is_effective()) bypassed_row_count_ = kBypassFactor * table_->row_count();
    table_.reset();
  }

 private:
  std::optional<MemoTable> table_;
  std::size_t bypassed_row_count_ = 0;
};

bool is_datetime_column_or_cast(const ExprPtr& expr) {
  const Expr* value = expr.get();
  while (value->is_call("cast") && is_datetime(value->type)) value = value->args[0].get();
  return value->is_column() && is_datetime(value->type);
}

/// Whether `expr` is a column, or the date of a timestamp column, which has far fewer distinct values than the column.
bool is_argument(const ExprPtr& expr) {
  return expr->is_column() || (expr->type == TypeId::Date && is_datetime_column_or_cast(expr));
}

/// Two casts may have different time zones, so they are the same only if they are one node.
bool is_same_argument(const ExprPtr& left, const ExprPtr& right) {
  return left == right || (left->is_column() && left->id == right->id);
}

/// Evaluates an expression that depends on its row only through `argument`. It is called concurrently: a call takes the
/// cache out of its worker's slot, and puts it back unless it throws.
class Memoizer {
 public:
  Memoizer(const ExprPtr& expr, ExprPtr argument)
      : argument_(std::move(argument)),
        parameter_(make_column("value", argument_->type)),
        function_(rewrite(
            expr, [&](const ExprPtr& node) { return is_same_argument(node, argument_) ? parameter_ : nullptr; })) {}
  Memoizer(const Memoizer&) = delete;
  Memoizer& operator=(const Memoizer&) = delete;
  ~Memoizer() {
    for (const std::atomic<MemoCache*>& slot : slots_) delete slot.load();
  }

  Vector evaluate_batch(const ExprPtr& expr, const Bindings& bindings) {
    const Vector input = evaluate(argument_, bindings);
    if (is_string_or_binary(input.type) && !input.is_dictionary()) return evaluate(expr, bindings);
    std::atomic<MemoCache*>& slot = slots_[get_task_context().worker_index % kSlotCount];
    std::unique_ptr<MemoCache> cache(slot.exchange(nullptr));
    if (!cache) cache = std::make_unique<MemoCache>();
    MemoTable* table = cache->find_table(input, expr->type);
    Vector result = table ? table->look_up(function_, parameter_->id, input) : evaluate(expr, bindings);
    if (table && table->is_full()) cache->discard_table();
    delete slot.exchange(cache.release());
    return result;
  }

 private:
  static constexpr std::size_t kSlotCount = 128;

  ExprPtr argument_;
  ExprPtr parameter_;
  /// The expression, with `parameter_` in place of `argument_`.
  ExprPtr function_;
  std::array<std::atomic<MemoCache*>, kSlotCount> slots_{};
};

/// Finds the subexpressions that depend on their row through exactly one argument.
class ArgumentFinder {
 public:
  /// Returns null unless `expr` has exactly one.
  ExprPtr find_argument(const ExprPtr& expr) {
    const Arguments arguments = analyze(expr);
    return arguments.are_several ? nullptr : arguments.first;
  }

 private:
  struct Arguments {
    ExprPtr first;
    bool are_several = false;
  };

  Arguments analyze(const ExprPtr& expr) {
    if (is_argument(expr)) return {.first = expr};
    if (const auto found = results_.find(expr.get()); found != results_.end()) return found->second;
    check_stack_depth();
    Arguments result;
    for (const ExprPtr& arg : expr->args) {
      const Arguments operand = analyze(arg);
      if (!result.first) result.first = operand.first;
      result.are_several |= operand.are_several || (operand.first && !is_same_argument(operand.first, result.first));
    }
    return results_[expr.get()] = result;
  }

  absl::flat_hash_map<const Expr*, Arguments> results_;
};

bool returns_string(const ExprPtr& expr) { return expr->kind == Expr::Kind::Call && is_string_or_binary(expr->type); }

bool is_worth_memoizing(const ExprPtr& call, const DataType& argument_type) {
  const bool only_changes_collation = call->summary.call_count == 1 && argument_type == TypeId::String &&
                                      call->type == TypeId::String &&
                                      (call->is_call("cast") || call->is_call("collate"));
  if (only_changes_collation) return false;
  if (is_string_or_binary(argument_type))
    return call->summary.call_count > 1 || (!call->is_call("isnull") && !call->is_call("isnotnull"));
  return (is_integral(argument_type) || argument_type == TypeId::Date) && any_subexpression(call, returns_string);
}

ExprPtr make_memoized_call(const ExprPtr& call, const ExprPtr& argument) {
  const auto evaluate_batch = [memoizer = std::make_shared<Memoizer>(call, argument)](const Exprs& args,
                                                                                      const Bindings& bindings) {
    return memoizer->evaluate_batch(args[0], bindings);
  };
  return make_call(std::string(kMemoizeName), call->type, {call}, {.lazy = evaluate_batch, .fallible = false});
}

}  // namespace

ExprPtr add_memoization(const ExprPtr& expr) {
  const auto is_string = [](const ExprPtr& subexpression) { return is_string_or_binary(subexpression->type); };
  if (expr->kind != Expr::Kind::Call || !any_subexpression(expr, is_string)) return expr;
  ArgumentFinder finder;
  return rewrite(expr, [&](const ExprPtr& subexpression) -> ExprPtr {
    // The body of a lambda also depends on its parameters.
    if (subexpression->kind != Expr::Kind::Call || subexpression->is_call("lambda")) return subexpression;
    const ExprPtr argument = can_evaluate_again(*subexpression) ? finder.find_argument(subexpression) : nullptr;
    if (!argument) return nullptr;
    return is_worth_memoizing(subexpression, argument->type) ? make_memoized_call(subexpression, argument)
                                                             : subexpression;
  });
}

ExprPtr remove_memoization(const ExprPtr& expr) {
  return rewrite(expr, [](const ExprPtr& call) { return call->is_call(kMemoizeName) ? call->args[0] : nullptr; });
}

}  // namespace tenon
