// TLS that is set up wrongly must fail soon, and say what to change.
#include <redlock/tls.hpp>

#include "faults/fixtures.hpp"
#include "faults/impostor.hpp"
#include "support/certificates.hpp"

namespace faults {
namespace {

ClientOptions trusting_our_ca(TlsOptions options = {}) {
    options.ca_file = certificates().ca.cert_file;
    return {.tls = tls(options)};
}

Server server_with_wrong_name() {
    const Identity& identity = certificates().wrong_name;
    return Server{{"--tls-cert-file", identity.cert_file, "--tls-key-file", identity.key_file},
                  Transport::tls};
}

TEST(TlsFaults, AnUntrustedCertificateIsRefusedBeforeThePasswordIsSent) {
    const Server server{{"--requirepass", "secret"}, Transport::tls};
    const std::string url = "rediss://:secret@" + server.address();
    const long long logins = server.calls("auth");
    const ClientOptions other_ca{.tls = tls({.ca_file = certificates().other_ca.cert_file})};
    EXPECT_TRUE(fails(Errc::denied, {"certificate", "ca_file"}, connecting(url, other_ca)));
    EXPECT_TRUE(fails(Errc::denied, {"certificate", "ca_file"}, connecting(url)));
    EXPECT_EQ(server.calls("auth"), logins);
    EXPECT_TRUE(can_lock(Client{url, trusting_our_ca()}));
}

TEST(TlsFaults, ACertificateForAnotherHostIsRefused) {
    const Server server = server_with_wrong_name();
    for (const std::string& url : {server.url(), "rediss://localhost:" + std::to_string(server.port())}) {
        EXPECT_TRUE(fails(Errc::denied, {"mismatch", "server_name"}, connecting(url, trusting_our_ca())));
    }
}

TEST(TlsFaults, ServerNameIsVerifiedInsteadOfTheHost) {
    const Server renamed = server_with_wrong_name();
    const ClientOptions options = trusting_our_ca({.server_name = "wrong.invalid"});
    EXPECT_TRUE(can_lock(Client{renamed.url(), options}));
    const Server usual{{}, Transport::tls};
    EXPECT_TRUE(fails(Errc::denied, {"mismatch"}, connecting(usual.url(), options)));
}

TEST(TlsFaults, TheHelloNamesTheHostButNeverAnAddress) {
    const auto hello = [](const std::string& host, const std::string& server_name) {
        const Impostor listener{"not a handshake"};
        const std::string url = "rediss://" + host + ":" + listener.port();
        EXPECT_TRUE(fails(Errc::unreachable, {"TLS"},
                          connecting(url, trusting_our_ca({.server_name = server_name}))));
        return listener.request();
    };
    EXPECT_TRUE(mentions(hello("localhost", ""), "localhost"));
    EXPECT_TRUE(mentions(hello("127.0.0.1", "locks.invalid"), "locks.invalid"));
    EXPECT_FALSE(mentions(hello("127.0.0.1", ""), "127.0.0.1"));
}

TEST(TlsFaults, ARequiredClientCertificateMustBeGivenAndTrusted) {
    const Server server{{"--tls-auth-clients", "yes"}, Transport::tls};
    const auto as = [](const Identity& identity) {
        return trusting_our_ca({.cert_file = identity.cert_file, .key_file = identity.key_file});
    };
    EXPECT_TRUE(fails(Errc::denied, {"cert_file"}, connecting(server.url(), trusting_our_ca())));
    EXPECT_TRUE(fails(Errc::denied, {"cert_file"}, connecting(server.url(), as(certificates().other_ca))));
    EXPECT_TRUE(can_lock(Client{server.url(), as(certificates().client)}));
}

TEST(TlsFaults, SettingsCanStandInTheQuery) {
    const Server server{{"--tls-auth-clients", "yes"}, Transport::tls};
    const std::string url = server.url() + "?ca_file=" + certificates().ca.cert_file +
                            "&cert_file=" + certificates().client.cert_file +
                            "&key_file=" + certificates().client.key_file;
    EXPECT_TRUE(can_lock(Client{url}));
    EXPECT_TRUE(fails(Errc::denied, {"mismatch"}, connecting(url + "&server_name=wrong.invalid")));
}

TEST(TlsFaults, AHandshakeThatHangsObeysTheDeadline) {
    const ClientOptions options = trusting_our_ca();
    const Impostor silent{""};
    const std::string url = "rediss://127.0.0.1:" + silent.port() + "?connect_timeout=200ms";
    const Stopwatch wait;
    EXPECT_TRUE(fails(Errc::unreachable, {"connect_timeout"}, connecting(url, options)));
    EXPECT_LT(wait.elapsed(), soon);
}

TEST(TlsFaults, TlsOnAPlainPortAndTheReverseBothPointToTls) {
    const Server plain;
    const Server encrypted{{}, Transport::tls};
    EXPECT_TRUE(
        fails(Errc::unreachable, {"TLS"},
              connecting("rediss://" + plain.address() + "?connect_timeout=500ms", trusting_our_ca())));
    const std::optional<Error> error = error_of(connecting("redis://" + encrypted.address()));
    ASSERT_TRUE(error);
    EXPECT_EQ(error->code(), Errc::unreachable);
    EXPECT_TRUE(mentions(error->what(), "TLS") || mentions(error->what(), "rediss://")) << error->what();
}

TEST(TlsFaults, AHolderShakesHandsAgainAfterACut) {
    const Server server{{}, Transport::tls};
    Proxy proxy{server};
    Mutex holder{Client{proxy.url(), trusting_our_ca()}, stock, lasting};
    holder.lock();
    proxy.cut();
    EXPECT_TRUE(holder.extend(200s));
    EXPECT_EQ(holder.unlock_checked(), Release::released);
}

}  // namespace
}  // namespace faults
