#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "common/strings.hpp"
#include "functions/evaluate.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"

// AES and HMAC. No error message includes a key or a message.
namespace tenon {
namespace {

using std::string_view;

constexpr std::size_t kBlockSize = 16;

struct AesMode {
  string_view name;
  string_view padding;
  /// The ciphertext starts with the initialization vector, and ends with the authentication tag.
  std::size_t iv_size;
  std::size_t tag_size;
};

constexpr AesMode kAesModes[] = {
    {.name = "ECB", .padding = "PKCS", .iv_size = 0, .tag_size = 0},
    {.name = "CBC", .padding = "PKCS", .iv_size = 16, .tag_size = 0},
    {.name = "GCM", .padding = "NONE", .iv_size = 12, .tag_size = 16},
};

const unsigned char* as_unsigned(string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }

void check_openssl(bool succeeded, string_view operation) {
  if (!succeeded) throw_error("INTERNAL_ERROR", "OpenSSL failed to {}.", operation);
}

const AesMode& find_mode(string_view name, string_view padding) {
  for (const AesMode& mode : kAesModes) {
    if (equals_ignoring_case(name, mode.name) &&
        (equals_ignoring_case(padding, "DEFAULT") || equals_ignoring_case(padding, mode.padding)))
      return mode;
  }
  throw_error("UNSUPPORTED_FEATURE.AES_MODE",
              "AES-{} with the padding {} is not supported. Use ECB or CBC with PKCS, or GCM with NONE.",
              truncate_for_message(name), truncate_for_message(padding));
}

/// An OpenSSL context for the rows of one batch. It expands a key again only when the key or the mode changes.
class AesCipher {
 public:
  explicit AesCipher(bool encrypts) : encrypts_(encrypts) {}

  void configure(string_view key, string_view mode_name, string_view padding) {
    if (mode_ && key == key_ && mode_name == mode_name_ && padding == padding_) return;
    mode_ = nullptr;
    if (key.size() != 16 && key.size() != 24 && key.size() != 32) {
      throw_error("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH",
                  "The parameter `key` of AES must have 16, 24 or 32 bytes, but has {}.", key.size());
    }
    const AesMode& mode = find_mode(mode_name, padding);
    const EVP_CIPHER* cipher = EVP_get_cipherbyname(fmt::format("AES-{}-{}", 8 * key.size(), mode.name).c_str());
    check_openssl(EVP_CipherInit_ex2(context_.get(), cipher, as_unsigned(key), nullptr, encrypts_, nullptr) == 1,
                  "set an AES key");
    mode_ = &mode;
    key_ = key;
    mode_name_ = mode_name;
    padding_ = padding;
  }

  /// An empty `iv` is replaced with a random one. The result is in the scratch string.
  string_view encrypt(string_view plaintext, string_view iv, string_view aad) {
    if (iv.empty()) iv = generate_iv();
    if (!iv.empty() && mode_->iv_size == 0)
      throw_error("UNSUPPORTED_FEATURE.AES_MODE_IV", "AES-{} takes no initialization vector.", mode_->name);
    if (iv.size() != mode_->iv_size) {
      throw_error("INVALID_PARAMETER_VALUE.AES_IV_LENGTH",
                  "The parameter `iv` of AES-{} must have {} bytes, but has {}.", mode_->name, mode_->iv_size,
                  iv.size());
    }
    std::string& result = get_scratch_string().append(iv);
    start_message(iv, aad);
    check_openssl(transform_message(plaintext, result), "encrypt");
    if (mode_->tag_size == 0) return result;
    result.append(mode_->tag_size, '\0');
    exchange_tag(EVP_CTRL_AEAD_GET_TAG, result);
    return result;
  }

  /// Returns nullopt if `input` was not encrypted with these parameters. The result is in the scratch string.
  std::optional<string_view> decrypt(string_view input, string_view aad) {
    const std::size_t overhead = mode_->iv_size + mode_->tag_size;
    if (input.size() < overhead) return std::nullopt;
    start_message(input.substr(0, mode_->iv_size), mode_->iv_size > 0 ? aad : "");
    if (mode_->tag_size > 0) exchange_tag(EVP_CTRL_AEAD_SET_TAG, input);
    const string_view ciphertext = input.substr(mode_->iv_size, input.size() - overhead);
    std::string& result = get_scratch_string();
    // Java accepts no blocks at all as an empty message.
    if (ciphertext.empty() && mode_->tag_size == 0) return result;
    if (transform_message(ciphertext, result)) return result;
    ERR_clear_error();
    return std::nullopt;
  }

 private:
  /// The result is valid until the next call.
  string_view generate_iv() {
    if (unused_random_bytes_.size() < mode_->iv_size) {
      check_openssl(RAND_bytes(random_bytes_.data(), static_cast<int>(random_bytes_.size())) == 1, "generate an IV");
      unused_random_bytes_ = {reinterpret_cast<const char*>(random_bytes_.data()), random_bytes_.size()};
    }
    const string_view iv = unused_random_bytes_.substr(0, mode_->iv_size);
    unused_random_bytes_.remove_prefix(iv.size());
    return iv;
  }

  void start_message(string_view iv, string_view aad) {
    if (!aad.empty() && mode_->tag_size == 0)
      throw_error("UNSUPPORTED_FEATURE.AES_MODE_AAD", "AES-{} takes no additional authenticated data.", mode_->name);
    check_openssl(EVP_CipherInit_ex2(context_.get(), nullptr, nullptr, iv.empty() ? nullptr : as_unsigned(iv),
                                     encrypts_, nullptr) == 1,
                  "set an IV");
    if (aad.empty()) return;
    int size = 0;
    check_openssl(EVP_CipherUpdate(context_.get(), nullptr, &size, as_unsigned(aad), static_cast<int>(aad.size())) == 1,
                  "authenticate data");
  }

  /// Appends the encrypted or decrypted `input` to `output`. Returns false if its padding or tag is wrong.
  bool transform_message(string_view input, std::string& output) {
    const std::size_t offset = output.size();
    check_string_size(offset + input.size() + kBlockSize);
    output.resize(offset + input.size() + kBlockSize);
    auto* target = reinterpret_cast<unsigned char*>(output.data() + offset);
    int size = 0;
    int final_size = 0;
    const bool is_valid =
        EVP_CipherUpdate(context_.get(), target, &size, as_unsigned(input), static_cast<int>(input.size())) == 1 &&
        EVP_CipherFinal_ex(context_.get(), target + size, &final_size) == 1;
    output.resize(offset + size + final_size);
    return is_valid;
  }

  /// Reads or writes the tag at the end of `message`.
  void exchange_tag(int command, string_view message) {
    char* tag = const_cast<char*>(message.data()) + message.size() - mode_->tag_size;
    check_openssl(EVP_CIPHER_CTX_ctrl(context_.get(), command, static_cast<int>(mode_->tag_size), tag) == 1,
                  "exchange an authentication tag");
  }

  std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context_{EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free};
  int encrypts_;
  /// Null unless `context_` is set up for the next three, which point into the batch.
  const AesMode* mode_ = nullptr;
  string_view key_;
  string_view mode_name_;
  string_view padding_;
  /// One call of the generator costs more than encrypting a short message.
  std::array<unsigned char, 1024> random_bytes_{};
  string_view unused_random_bytes_;
};

/// Both functions take the input, the key, the mode and the padding, and then binary values.
void coerce_aes_arguments(CallSite& site) {
  for (std::size_t i = 0; i < site.args.size(); ++i) site.coerce(i, i == 2 || i == 3 ? StringType : BinaryType);
}

/// A call that can generate an IV must be evaluated for each row, or equal plaintexts would have equal ciphertexts.
bool can_generate_iv(const ExprPtr& mode, const ExprPtr& iv) {
  if (is_constant(iv) && !evaluate_constant(iv).get_string(0).empty()) return false;
  return !is_constant(mode) || !equals_ignoring_case(evaluate_constant(mode).get_string(0), "ECB");
}

ExprPtr bind_encrypt(CallSite& site) {
  coerce_aes_arguments(site);
  const auto evaluate_batch = [](Vectors args, std::size_t row_count) {
    AesCipher cipher(/*encrypts=*/true);
    const auto encrypt = [&](Bytes input, Bytes key, Bytes mode, Bytes padding, Bytes iv, Bytes aad) {
      cipher.configure(key, mode, padding);
      return std::optional(cipher.encrypt(input, iv, aad));
    };
    return map_rows<Bytes, Bytes, Bytes, Bytes, Bytes, Bytes>(BinaryType, args, row_count, encrypt);
  };
  const bool is_deterministic = !can_generate_iv(site.args[2], site.args[4]);
  return site.make_expr(BinaryType, {.eager = evaluate_batch, .deterministic = is_deterministic}, true);
}

ExprPtr bind_decrypt(CallSite& site) {
  coerce_aes_arguments(site);
  const bool is_try = site.name.starts_with("try_");
  const auto evaluate_batch = [is_try](Vectors args, std::size_t row_count) {
    AesCipher cipher(/*encrypts=*/false);
    const auto decrypt = [&](Bytes input, Bytes key, Bytes mode, Bytes padding, Bytes aad) {
      std::optional<string_view> plaintext;
      try {
        cipher.configure(key, mode, padding);
        plaintext = cipher.decrypt(input, aad);
      } catch (const Error&) {
        if (!is_try) throw;
      }
      if (plaintext || is_try) return plaintext;
      throw_error("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR",
                  "The input of `aes_decrypt` is corrupt, or was encrypted with another `key`, `mode` or `aad`. Use "
                  "`try_aes_decrypt` to get NULL instead.");
    };
    return map_rows<Bytes, Bytes, Bytes, Bytes, Bytes>(BinaryType, args, row_count, decrypt);
  };
  return site.make_expr(BinaryType, {.eager = evaluate_batch}, true);
}

std::string find_hmac_digest(string_view algorithm) {
  static constexpr string_view kDigests[] = {"MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512"};
  std::string name = to_ascii_upper(algorithm);
  if (name.starts_with("SHA") && !name.starts_with("SHA-")) name.insert(3, "-");
  if (!std::ranges::contains(kDigests, name)) {
    throw_error("INVALID_PARAMETER_VALUE.HMAC_ALGORITHM",
                "The parameter `algorithm` of `hmac` must be one of {}, but is '{}'.", fmt::join(kDigests, ", "),
                truncate_for_message(algorithm));
  }
  return name;
}

/// An OpenSSL context for the rows of one batch. It hashes a key again only when the key or the algorithm changes.
class Hmac {
 public:
  Hmac() { check_openssl(context_ != nullptr, "provide HMAC"); }

  /// The result is in the scratch string.
  string_view compute(string_view key, string_view message, string_view algorithm) {
    if (key_.empty() || key != key_ || algorithm != algorithm_) configure(key, algorithm);
    std::string& result = get_scratch_string().append(EVP_MAX_MD_SIZE, '\0');
    std::size_t size = 0;
    check_openssl(
        EVP_MAC_init(context_.get(), nullptr, 0, nullptr) == 1 &&
            EVP_MAC_update(context_.get(), as_unsigned(message), message.size()) == 1 &&
            EVP_MAC_final(context_.get(), reinterpret_cast<unsigned char*>(result.data()), &size, result.size()) == 1,
        "compute an HMAC");
    return string_view(result).substr(0, size);
  }

 private:
  void configure(string_view key, string_view algorithm) {
    std::string digest = find_hmac_digest(algorithm);
    if (key.empty())
      throw_error("INVALID_PARAMETER_VALUE.HMAC_CRYPTO_ERROR", "The parameter `key` of `hmac` must not be empty.");
    const OSSL_PARAM parameters[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
                                     OSSL_PARAM_construct_end()};
    check_openssl(EVP_MAC_init(context_.get(), as_unsigned(key), key.size(), parameters) == 1, "set an HMAC key");
    key_ = key;
    algorithm_ = algorithm;
  }

  std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> mac_{EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free};
  std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context_{mac_ ? EVP_MAC_CTX_new(mac_.get()) : nullptr,
                                                                     EVP_MAC_CTX_free};
  /// They point into the batch.
  string_view key_;
  string_view algorithm_;
};

ExprPtr bind_hmac(CallSite& site) {
  site.coerce(0, BinaryType);
  site.coerce(1, BinaryType);
  site.coerce(2, StringType);
  const auto evaluate_batch = [](Vectors args, std::size_t row_count) {
    Hmac hmac;
    return map_rows<Bytes, Bytes, Bytes>(BinaryType, args, row_count, [&](Bytes key, Bytes message, Bytes algorithm) {
      return std::optional(hmac.compute(key, message, algorithm));
    });
  };
  return site.make_expr(BinaryType, {.eager = evaluate_batch}, true);
}

}  // namespace

void register_cipher_functions(FunctionRegistry& registry) {
  const ExprPtr mode = make_string_literal("GCM");
  const ExprPtr padding = make_string_literal("DEFAULT");
  const ExprPtr empty = make_string_literal("");
  registry.add("aes_encrypt", 6, bind_encrypt).set_default_args({mode, padding, empty, empty});
  registry.add("aes_decrypt try_aes_decrypt", 5, bind_decrypt).set_default_args({mode, padding, empty});
  registry.add("hmac", 3, bind_hmac).set_default_args({make_string_literal("SHA-256")});
}

}  // namespace tenon
