#pragma once

#include "connectors/delta/log/snapshot.hpp"
#include "connectors/row_transaction.hpp"

namespace tenon {
class FileSystem;
}

namespace tenon::delta {

/// Returns true if any of `files`, which a concurrent commit has added, may hold rows that the transaction would have
/// read.
using ReadPredicate = std::function<bool(const std::vector<AddFile>& files)>;

struct TransactionOptions {
  /// The user's, such as `txnAppId`, `userMetadata`, `maxRecordsPerFile`, `compression` and those of S3.
  Options write_options{};
  /// For everything that the transaction writes. Null for the file system of the table's path.
  std::shared_ptr<FileSystem> file_system{};
};

struct FileWriteOptions {
  /// False if the rows are only rearranged, as by OPTIMIZE.
  bool data_change = true;
  /// Each Spark partition of the rows is written to files of its own.
  bool observes_partitions = false;
  /// The rows have an INT last column, by which they are sorted. Each value is written to files of its own.
  bool has_file_ids = false;
  /// A file is closed once it has about this size. Zero for no limit, and nullopt for the table's default.
  std::optional<std::size_t> target_file_bytes{};
  /// These two are copied to each AddFile.
  StringMap tags{};
  std::optional<std::string> clustering_provider{};
};

struct CommitOptions {
  /// If false, a transaction without actions adds no version.
  bool records_empty_commit = true;
};

/// One commit to a Delta table, with optimistic concurrency. Not thread-safe. Destruction removes the files that it has
/// written, unless the commit has succeeded or its outcome is unknown.
class Transaction {
 public:
  /// Throws if the protocol of `snapshot` has a writer feature that is not implemented. `runner` must outlive it.
  Transaction(SnapshotPtr snapshot, const QueryRunner& runner, const TransactionOptions& options = {});
  /// For a table that does not exist yet. Call define_table first.
  Transaction(const std::filesystem::path& table_path, const QueryRunner& runner,
              const TransactionOptions& options = {});
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  const std::filesystem::path& get_table_path() const;
  /// The version that the transaction reads. Null for a new table.
  const SnapshotPtr& get_snapshot() const;
  const QueryRunner& get_runner() const;
  /// Those of the runner, with the S3 options.
  const Settings& get_settings() const;
  /// These three include the transaction's own changes.
  const Metadata& get_metadata() const;
  const Protocol& get_protocol() const;
  const StructType& get_schema() const;

  /// Creates the table, or replaces its definition. It adds the session's default properties, an id if `metadata` has
  /// none, and then does as update_metadata.
  void define_table(Metadata metadata);
  /// Validates `metadata`, assigns column mapping ids and physical names to new fields, records widened types, and
  /// upgrades the protocol to what the schema and the properties need. Call it before writing files.
  void update_metadata(Metadata metadata);
  /// Calls update_metadata with another schema.
  void update_schema(const StructType& schema);
  /// For RESTORE: sets `metadata` as it is, except that identity columns keep their high-water marks.
  void restore_metadata(Metadata metadata);
  /// Upgrades the protocol to one that also has the versions and features of `protocol`.
  void merge_protocol(const Protocol& protocol);

  /// A concurrent commit conflicts if it adds a file to a partition that may have rows which satisfy `condition`. That
  /// is over the table's unqualified columns, or null for all rows.
  void record_read_condition(const ast::ExprPtr& condition);
  void record_read_predicate(ReadPredicate predicate);
  /// A concurrent commit conflicts if it removes `file`.
  void record_read_file(const AddFile& file);
  /// A concurrent commit conflicts if it adds or removes any file.
  void record_whole_table_read();
  /// Applies `txnAppId` and `txnVersion`, from the options or else the session's settings. Returns false if the table
  /// already has that version, in which case the command must do nothing.
  bool begin_idempotent_write();

  /// Writes `rows`, which have the table's columns in order, to data files, and adds those to the commit. It checks no
  /// constraint: see prepare_rows. No file is empty.
  std::vector<AddFile> write_files(const ast::RelationPtr& rows, const FileWriteOptions& options = {});
  /// Returns the number of rows that write_files has written.
  std::int64_t get_written_row_count() const;
  /// As write_files, for change data files. `changes` has the table's columns and then kChangeTypeColumn.
  std::vector<ChangeFile> write_change_files(const ast::RelationPtr& changes);
  /// Writes and syncs another file, such as one of deletion vectors. `name` is relative to the table.
  void write_auxiliary_file(const std::string& name, std::string_view content);
  /// The commit raises the high-water mark of this identity column to the last value in the written files.
  void track_identity_column(const std::string& name);

  void add_file(AddFile file);
  /// With `data_change`, it calls check_removable.
  void remove_file(const AddFile& file, bool data_change = true);
  /// Throws if the table is append-only.
  void check_removable() const;
  void set_domain_metadata(DomainMetadata domain);

  /// Commits, after any concurrent commits that do not conflict, and then writes a checkpoint if one is due. Returns
  /// the new version, or nullopt if nothing was committed.
  std::optional<std::int64_t> commit(const OperationSummary& summary, const CommitOptions& options = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon::delta
