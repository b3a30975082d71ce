#include "connect/client_session.hpp"
#include <cstdlib>
#include "common/installation.hpp"

namespace tenon::connect {
namespace {

std::string get_environment_variable(const char* name, const std::string& default_value) {
  const char* value = std::getenv(name);
  return value && *value ? value : default_value;
}

std::shared_ptr<WorkerHost> make_java_host() {
  const std::string java_home = get_environment_variable("JAVA_HOME", "");
  // Spark's client needs these options for Arrow and java.sql.Date. A JDK before 23 lacks the one for sun.misc.Unsafe.
  return std::make_shared<WorkerHost>(
      std::vector<std::string>{
          java_home.empty() ? "java" : java_home + "/bin/java", "--add-opens=java.base/java.nio=ALL-UNNAMED",
          "--add-opens=java.base/sun.util.calendar=ALL-UNNAMED", "-XX:+IgnoreUnrecognizedVMOptions",
          "--sun-misc-unsafe-memory-access=allow", "-cp", get_environment_variable("TENON_JVM_CLASSPATH", "."),
          get_share_directory() / "jvm/Worker.java"},
      "Closures need a JDK that the client supports, and the path of the spark-connect-client-jvm jar and its "
      "dependencies in the server's TENON_JVM_CLASSPATH.");
}

}  // namespace

ClientSession::ClientSession(std::string client_id, const std::shared_ptr<WorkerHost>& python_host)
    : id(std::move(client_id)),
      python_workers(std::make_shared<WorkerPool>(python_host, kPythonErrorCondition)),
      java_workers(std::make_shared<WorkerPool>(make_java_host(), "FAILED_EXECUTE_UDF")) {}

}  // namespace tenon::connect
