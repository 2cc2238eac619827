// TLS that is set up wrongly must fail soon, and say what to change.
#include <filesystem>
#include <redlock/tls.hpp>

#include "faults/fixtures.hpp"
#include "faults/host_names.hpp"
#include "faults/impostor.hpp"
#include "support/certificates.hpp"
#include "support/cluster.hpp"

namespace faults {
namespace {

ClientOptions trusting_our_ca(TlsOptions options = {}) {
    options.ca_file = certificates().ca.cert_file;
    return {.tls = tls(options)};
}

Arguments showing(const Identity& identity) {
    return {"--tls-cert-file", identity.cert_file, "--tls-key-file", identity.key_file};
}

Server server_with_wrong_name() { return Server{showing(certificates().wrong_name), Transport::tls}; }

void replace_file(const std::string& path, const std::string& source) {
    std::filesystem::copy_file(source, path, std::filesystem::copy_options::overwrite_existing);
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

TEST(TlsFaults, AServerWithNothingNewerThanTls11IsRefused) {
    // OpenSSL 3 speaks these versions only at security level 0.
    const Server server{{"--tls-protocols", "TLSv1 TLSv1.1", "--tls-ciphers", "DEFAULT:@SECLEVEL=0"},
                        Transport::tls};
    // The reason matters: a client that offered TLS 1.1 could still fail later, over a weak signature.
    EXPECT_TRUE(fails(Errc::unreachable, {"protocol version"}, connecting(server.url(), trusting_our_ca())));
    server.require({"CONFIG", "SET", "tls-protocols", "TLSv1.2"});
    EXPECT_TRUE(can_lock(Client{server.url(), trusting_our_ca()}));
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

TEST(TlsFaults, APastedLineNeverSendsThePasswordInClear) {
    const Impostor listener{"not a handshake"};
    EXPECT_TRUE(error_of(connecting("REDIS_URL=rediss://ann:hunter2@127.0.0.1:" + listener.port())));
    EXPECT_FALSE(mentions(listener.request(), "hunter2"));
    EXPECT_TRUE(listener.request().starts_with("\x16\x03")) << "a TLS handshake starts so";
}

TEST(TlsFaults, AnAzureConnectionStringWorks) {
    const Server server{{"--requirepass", "a+b/c="}, Transport::tls};
    EXPECT_TRUE(can_lock(Client{server.address() + ",password=a+b/c=,ssl=True,abortConnect=False," +
                                "ca_file=" + certificates().ca.cert_file}));
}

TEST(TlsFaults, NewConnectionsUseReplacedFiles) {
    const Server server{{"--tls-auth-clients", "yes"}, Transport::tls};
    Proxy proxy{server};
    const std::string directory = scratch_directory();
    const TlsOptions files{directory + "/ca.pem", directory + "/cert.pem", directory + "/key.pem"};
    replace_file(files.ca_file, certificates().ca.cert_file);
    replace_file(files.cert_file, certificates().client.cert_file);
    replace_file(files.key_file, certificates().client.key_file);
    Mutex holder{Client{proxy.url(), {.tls = tls(files)}}, stock, lasting};
    holder.lock();

    const Identity& new_ca = certificates().other_ca;
    const Identity new_client = issue_certificate(new_ca, "DNS:client.invalid");
    replace_file(files.cert_file, new_client.cert_file);
    proxy.cut();
    EXPECT_TRUE(holder.extend(200s)) << "while the key does not match, the old pair serves";

    const Identity new_server = issue_certificate(new_ca, "IP:127.0.0.1");
    const Server renewed{{"--tls-auth-clients", "yes", "--tls-ca-cert-file", new_ca.cert_file,
                          "--tls-cert-file", new_server.cert_file, "--tls-key-file", new_server.key_file},
                         Transport::tls};
    renewed.require({"SET", stock, value_at(server), "EX", "200"});
    replace_file(files.key_file, new_client.key_file);
    replace_file(files.ca_file, new_ca.cert_file);
    proxy.lead_to(renewed);
    proxy.cut();
    EXPECT_TRUE(holder.extend(300s));
    EXPECT_EQ(holder.unlock_checked(), Release::released);
}

TEST(TlsFaults, AnAnnouncedAddressMayHaveTheUrlsHostNameOrItsOwn) {
    const Identity name_only = issue_certificate(certificates().ca, "DNS:localhost");
    Cluster cluster{{.transport = Transport::tls, .extra = showing(name_only)}};
    Server& seed = cluster.master_of("lock:{b}");
    Server& announced = cluster.master_of("lock:{a}");
    ASSERT_NE(&seed, &announced);
    const std::string url = "rediss://localhost:" + std::to_string(seed.port());
    EXPECT_TRUE(can_lock(Client{url, trusting_our_ca()}, "lock:{a}"));
    EXPECT_TRUE(fails(Errc::denied, {"mismatch"}, connecting(seed.url(), trusting_our_ca())));

    // Before Redis 7, a certificate and its key can be replaced together only by replacing their files.
    const auto show_instead = [&](const Identity& identity) {
        replace_file(name_only.cert_file, identity.cert_file);
        replace_file(name_only.key_file, identity.key_file);
        announced.require({"CONFIG", "SET", "tls-cert-file", identity.cert_file});
    };
    show_instead(issue_certificate(certificates().ca, "IP:127.0.0.1"));
    EXPECT_TRUE(can_lock(Client{url, trusting_our_ca()}, "lock:{a}"));
    show_instead(certificates().wrong_name);
    EXPECT_TRUE(fails(Errc::denied, {"mismatch", announced.address()},
                      [&] { Mutex{Client{url, trusting_our_ca()}, "lock:{a}"}.lock(); }));
}

TEST(TlsFaults, AHostNameMayEndInADot) {
    const Server server{{}, Transport::tls};
    const std::string url =
        std::string{"rediss://"} + name_with_root_dot + ":" + std::to_string(server.port());
    EXPECT_TRUE(can_lock(Client{url, trusting_our_ca()}));
}

TEST(TlsFaults, TheServersOwnCertificateCanBeTheCaFile) {
    const Server server{{}, Transport::tls};
    EXPECT_TRUE(can_lock(Client{server.url() + "?ca_file=" + certificates().server.cert_file}));
    const Identity sibling = issue_certificate(certificates().ca, "IP:127.0.0.1");
    EXPECT_TRUE(
        fails(Errc::denied, {"certificate"}, connecting(server.url() + "?ca_file=" + sibling.cert_file)));
}

}  // namespace
}  // namespace faults
