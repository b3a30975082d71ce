#pragma once

#include "tenon/catalog.hpp"
#include "tenon/dataset.hpp"
#include "tenon/readwriter.hpp"
#include "tenon/udf.hpp"

namespace tenon {

/// A change applies to DataFrames that are made after it.
class RuntimeConfig {
 public:
  explicit RuntimeConfig(std::shared_ptr<SessionState> session) : session_(std::move(session)) {}

  void set(const std::string& key, const OptionValue& value) const;
  void unset(const std::string& key) const;
  /// Throws if the key is not set and has no default.
  std::string get(const std::string& key) const;

 private:
  std::shared_ptr<SessionState> session_;
};

/// Settings and temporary views. Copies share them, and may be used from several threads.
class SparkSession {
 public:
  class Builder {
   public:
    Builder& appName(const std::string& name) { return config("spark.app.name", name); }
    /// "local" is one thread, "local[N]" is N, and "local[*]", the default, is one for each core. Any other, such
    /// as "spark://host:7077", is given to spark-submit, and queries then run on that cluster.
    Builder& master(const std::string& url) { return config("spark.master", url); }
    Builder& config(const std::string& key, const OptionValue& value);
    /// The process's session, with these settings applied to it. A new one if there is none, or it was stopped.
    SparkSession getOrCreate() const;
    /// Returns a new, independent session.
    SparkSession create() const;

   private:
    std::vector<std::pair<std::string, std::string>> settings_;
  };

  static Builder builder() { return {}; }
  /// Drops the views. Using the session or its DataFrames afterwards is an error.
  void stop() const;
  /// Internal.
  const std::shared_ptr<SessionState>& state() const { return state_; }
  RuntimeConfig conf() const { return RuntimeConfig(state_); }
  SparkCatalog catalog() const { return SparkCatalog(state_); }
  UDFRegistration udf() const { return UDFRegistration(state_); }

  /// One statement. Commands run at once. `parameters` gives values for :name, or under "0", "1" and so on for each
  /// `?`.
  DataFrame sql(std::string_view text, const std::map<std::string, Value>& parameters = {}) const;
  DataFrame table(const std::string& name) const;
  DataFrame range(std::int64_t end) const { return range(0, end); }
  DataFrame range(std::int64_t start, std::int64_t end, std::int64_t step = 1) const;
  DataFrameReader read() const { return DataFrameReader(state_); }

  /// Each value must fit its column's type with no loss.
  DataFrame createDataFrame(const std::vector<Row>& rows, const StructType& schema) const;
  DataFrame createDataFrame(const std::vector<Row>& rows, std::string_view ddl) const {
    return createDataFrame(rows, StructType::fromDDL(ddl));
  }
  /// The types are those of the values.
  DataFrame createDataFrame(const std::vector<Row>& rows, const std::vector<std::string>& names) const;
  DataFrame createDataFrame(const std::vector<Row>& rows, std::initializer_list<std::string> names) const {
    return createDataFrame(rows, std::vector(names));
  }
  /// Reads a stream of Arrow's C interface to its end, and releases it. Values and text are not copied.
  DataFrame createDataFrame(ArrowArrayStream* stream) const;

  template <class T>
  Dataset<T> createDataset(const std::vector<T>& values) const {
    std::vector<Row> rows;
    rows.reserve(values.size());
    for (const T& value : values) rows.push_back(Dataset<T>::encode(value));
    return Dataset<T>(createDataFrame(rows, Dataset<T>::encodedSchema()));
  }

 private:
  explicit SparkSession(std::shared_ptr<SessionState> state) : state_(std::move(state)) {}

  std::shared_ptr<SessionState> state_;
};

}  // namespace tenon
