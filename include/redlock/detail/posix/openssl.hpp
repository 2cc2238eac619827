// TLS through OpenSSL's memory buffers, so that the library keeps its own sockets and deadlines.
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <redlock/detail/base/failure.hpp>
#include <redlock/detail/config/cipher.hpp>
#include <redlock/detail/posix/openssl_context.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

[[nodiscard]] inline bool is_ip_address(const std::string& host) {
    ASN1_OCTET_STRING* const bytes = ::a2i_IPADDRESS(host.c_str());
    ::ASN1_OCTET_STRING_free(bytes);
    return bytes != nullptr;
}

/// Whom a certificate may be for: any one of these.
struct PeerNames {
    std::vector<std::string> host_names{};  ///< The first is sent to the server.
    std::string ip_address{};

    void add(std::string host) {
        if (host.size() > 1 && host.ends_with('.')) {
            host.pop_back();  // Certificates leave the root's dot out.
        }
        if (!is_ip_address(host)) {
            host_names.push_back(std::move(host));
        } else if (ip_address.empty()) {
            ip_address = std::move(host);
        }
    }
};

class OpenSslCipher final : public Cipher {
public:
    OpenSslCipher(SSL_CTX& context, PeerNames peer)
        : session_{::SSL_new(&context), ::SSL_free}, peer_{std::move(peer)} {
        SSL* const ssl = session_.get();
        if (ssl == nullptr) throw std::bad_alloc{};
        ::SSL_set_bio(ssl, ::BIO_new(::BIO_s_mem()), ::BIO_new(::BIO_s_mem()));
        ::SSL_set_connect_state(ssl);
        ::SSL_set_verify(ssl, SSL_VERIFY_PEER, accept_address_for_name);
        if (::SSL_set_ex_data(ssl, 0, &peer_) != 1 || !expect_peer()) {
            throw Failure{Errc::denied, Retry::is_futile,
                          "cannot verify that host name: " + openssl_reason()};
        }
    }

    void encrypt(std::string_view plain, std::string& out) override {
        unsent_ += plain;
        send(out);
    }

    [[nodiscard]] std::string decrypt(std::string_view received, std::string& out) override {
        ::BIO_write(::SSL_get_rbio(session_.get()), received.data(), static_cast<int>(received.size()));
        ::ERR_clear_error();
        std::string plain;
        std::size_t size = 0;
        while (::SSL_read_ex(session_.get(), buffer_.data(), buffer_.size(), &size) == 1) {
            plain.append(buffer_.data(), size);
        }
        check();
        send(out);
        return plain;
    }

private:
    [[nodiscard]] bool expect_peer() {
        SSL* const ssl = session_.get();
        if (peer_.host_names.empty()) {
            return ::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(ssl), peer_.ip_address.c_str()) == 1;
        }
        for (const std::string& name : peer_.host_names) {
            if (::SSL_add1_host(ssl, name.c_str()) != 1) return false;
        }
        // SSL_set_tlsext_host_name() is this call behind a C cast.
        return ::SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                          peer_.host_names.front().data()) == 1;
    }

    /// Given both names and an address, OpenSSL would want both to match. So it gets only the names.
    static int accept_address_for_name(int verified, X509_STORE_CTX* store) noexcept {
        if (verified == 1 || ::X509_STORE_CTX_get_error(store) != X509_V_ERR_HOSTNAME_MISMATCH) {
            return verified;
        }
        const auto* const ssl = static_cast<const SSL*>(
            ::X509_STORE_CTX_get_ex_data(store, ::SSL_get_ex_data_X509_STORE_CTX_idx()));
        const std::string& address = static_cast<const PeerNames*>(::SSL_get_ex_data(ssl, 0))->ip_address;
        if (::X509_check_ip_asc(::X509_STORE_CTX_get0_cert(store), address.c_str(), 0) != 1) return 0;
        ::X509_STORE_CTX_set_error(store, X509_V_OK);
        return 1;
    }

    void send(std::string& out) {
        if (!unsent_.empty()) {
            ::ERR_clear_error();
            std::size_t size = 0;
            if (::SSL_write_ex(session_.get(), unsent_.data(), unsent_.size(), &size) == 1) {
                unsent_.clear();
            } else {
                check();
            }
        }
        BIO* const records = ::SSL_get_wbio(session_.get());
        for (std::size_t size = 0; ::BIO_read_ex(records, buffer_.data(), buffer_.size(), &size) == 1;) {
            out.append(buffer_.data(), size);
        }
    }

    /// After a call that made no progress. A clean close is left for the socket to report.
    void check() const {
        const int state = ::SSL_get_error(session_.get(), 0);
        if (state == SSL_ERROR_WANT_READ || state == SSL_ERROR_ZERO_RETURN) return;
        const std::string reason = openssl_reason();
        if (const long verdict = ::SSL_get_verify_result(session_.get()); verdict != X509_V_OK) {
            throw Failure{
                Errc::denied, Retry::is_futile,
                concat({"its TLS certificate failed verification (", ::X509_verify_cert_error_string(verdict),
                        "); check ca_file, and the host name or server_name"})};
        }
        if (contains(reason, "certificate") || contains(reason, "unknown ca") ||
            contains(reason, "handshake failure")) {
            throw Failure{Errc::denied, Retry::is_futile,
                          concat({"it refused the TLS handshake (", reason,
                                  "); give a client certificate that it trusts as cert_file and key_file"})};
        }
        throw outage(concat({"TLS failed (", reason, "); check that this port speaks TLS"}));
    }

    std::unique_ptr<SSL, void (*)(SSL*)> session_;
    PeerNames peer_;
    std::string unsent_;
    std::array<char, std::size_t{16} * 1024> buffer_{};
};

class OpenSslMaker final : public CipherMaker {
public:
    explicit OpenSslMaker(const TlsOptions& options)
        : OpenSslMaker{OpenSslContext{options}, options.server_name, {}} {}
    OpenSslMaker(OpenSslContext context, std::string server_name, std::vector<Address> listed)
        : context_{std::move(context)}, server_name_{std::move(server_name)}, listed_{std::move(listed)} {}

    [[nodiscard]] Tls for_url(const std::vector<Address>& listed) const override {
        return std::make_shared<const OpenSslMaker>(context_, server_name_, listed);
    }

    [[nodiscard]] std::unique_ptr<Cipher> make(const std::string& host) const override {
        return std::make_unique<OpenSslCipher>(context_.current(), names_for(host));
    }

private:
    /// A server that the URL does not list was announced by one that it does, and may have that one's name.
    [[nodiscard]] PeerNames names_for(const std::string& host) const {
        PeerNames names;
        names.add(server_name_.empty() ? host : server_name_);
        const auto is_this_host = [&host](const Address& each) { return each.host == host; };
        if (!server_name_.empty() || std::ranges::any_of(listed_, is_this_host)) return names;
        for (const Address& each : listed_) {
            if (!each.is_unix() && !is_ip_address(each.host)) names.add(each.host);
        }
        return names;
    }

    mutable OpenSslContext context_;
    std::string server_name_;
    std::vector<Address> listed_;
};

}  // namespace redlock::detail
