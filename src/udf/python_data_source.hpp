#pragma once

#include "catalog/ordered_writer.hpp"
#include "udf/python_function.hpp"

namespace tenon {

/// A subclass of PySpark's DataSource.
class PythonDataSource {
 public:
  /// Runs a query, and passes its rows to the writer.
  using QueryRunner = absl::FunctionRef<void(const Query&, OrderedWriter&)>;

  PythonDataSource(std::string name, PythonCode code) : name_(std::move(name)), code_(std::move(code)) {}

  /// Without a `schema`, it has the one that the source declares.
  TableProviderPtr open_table(const Options& options, std::optional<StructType> schema, const Settings& settings) const;
  /// Passes each partition of `query` to the source's writer, and then commits. It aborts if the query fails.
  void write(const Query& query, const Options& options, bool overwrites, const Settings& settings,
             QueryRunner run_query) const;

 private:
  std::string name_;
  PythonCode code_;
};

}  // namespace tenon
