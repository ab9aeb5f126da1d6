#include "server/files/proftpd.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/passing.h"
#include "base/spawn.h"
#include "server/files/keys.h"
#include "wire/cell.h"
#include "wire/fuse.h"

/* Nothing is kept between sessions, and nothing in a home is obeyed. What the guards that are switched off
 * here protect against, a root with the user's libraries in it, the mount rules out. */
static const char common_settings[] = "ServerType inetd\n"
                                      "ServerIdent on Stoker\n"
                                      "DefaultServer on\n"
                                      "DefaultAddress 127.0.0.1\n"
                                      "UseReverseDNS off\n"
                                      "User " CELL_USER "\n"
                                      "Group " CELL_USER "\n"
                                      "ScoreboardFile none\n"
                                      "TransferLog none\n"
                                      "WtmpLog off\n"
                                      "<IfModule mod_delay.c>\nDelayEngine off\n</IfModule>\n"
                                      "<IfModule mod_ctrls.c>\nControlsEngine off\n</IfModule>\n"
                                      "<IfModule mod_cap.c>\nCapabilitiesEngine off\n</IfModule>\n"
                                      "<IfModule !mod_radius.c>\nLoadModule mod_radius.c\n</IfModule>\n"
                                      "AuthOrder mod_radius.c\n"
                                      "RadiusEngine on\n"
                                      "RadiusGroupInfo users \"\" \"\"\n"
                                      "RequireValidShell off\n"
                                      "UseFtpUsers off\n"
                                      "MaxLoginAttempts 3\n"
                                      "DefaultRoot ~\n"
                                      "RLimitChroot off\n"
                                      "RootRevoke UseNonCompliantActiveTransfer\n"
                                      "AllowOverride off\n"
                                      "AllowOverwrite on\n"
                                      "AllowStoreRestart on\n"
                                      "DefaultTransferMode binary\n"
                                      "Umask 022\n"
                                      "TimeoutIdle 1800\n"
                                      "TimeoutNoTransfer 1800\n"
                                      "TimeoutStalled 600\n";

static const char ftp_settings[] = "<IfModule !mod_tls.c>\nLoadModule mod_tls.c\n</IfModule>\n"
                                   "TLSEngine on\n"
                                   "TLSProtocol TLSv1.2 TLSv1.3\n"
                                   "TLSRSACertificateFile " CELL_FILES "/certificate\n"
                                   "TLSCertificateChainFile " CELL_FILES "/certificate\n"
                                   "TLSRSACertificateKeyFile " CELL_FILES "/key\n"
                                   "ListOptions -a\n";

/* The other ways to exchange keys need a file of primes. */
static const char sftp_settings[] =
    "<IfModule !mod_sftp.c>\nLoadModule mod_sftp.c\n</IfModule>\n"
    "SFTPEngine on\n"
    "SFTPHostKey " CELL_FILES "/key\n"
    "SFTPAuthMethods password\n"
    "SFTPKeyBlacklist none\n"
    "SFTPKeyExchanges curve25519-sha256 curve25519-sha256@libssh.org ecdh-sha2-nistp256 ecdh-sha2-nistp384"
    " diffie-hellman-group16-sha512 diffie-hellman-group14-sha256\n"
    "SFTPOptions IgnoreSFTPSetOwners IgnoreFIFOs\n";

struct Proftpd {
    char *program;
    KeyFiles keys;
    GString *settings;
};

const char *protocol_name(Protocol protocol)
{
    return protocol == PROTOCOL_FTP ? "ftp" : "sftp";
}

void proftpd_free(Proftpd *proftpd)
{
    if (!proftpd)
        return;
    g_free(proftpd->program);
    key_files_clear(&proftpd->keys);
    g_string_free(proftpd->settings, TRUE);
    g_free(proftpd);
}

const char *proftpd_fingerprint(const Proftpd *proftpd)
{
    return proftpd->keys.fingerprint;
}

static GString *write_settings(const FilesConfig *files, Protocol protocol)
{
    GString *text = g_string_new(common_settings);
    g_string_append_printf(text, "RadiusUserInfo %d %d " CELL_HOME " /bin/false\n", FUSE_OWNER, FUSE_OWNER);
    g_string_append_printf(text, "TimeoutLogin %d\n", LOGIN_SECONDS);
    if (protocol == PROTOCOL_SFTP)
        return g_string_append(text, sftp_settings);
    g_string_append_printf(text, "%sTLSRequired %s\n", ftp_settings, files->plain_ftp == 1 ? "off" : "on");
    if (files->passive_ports.first)
        g_string_append_printf(text, "PassivePorts %d %d\n", files->passive_ports.first,
                               files->passive_ports.last);
    if (files->passive_address)
        g_string_append_printf(text, "MasqueradeAddress %s\n", files->passive_address);
    return text;
}

static int start_cell(const Proftpd *proftpd, int client, const RadiusAddress *radius, int errors,
                      GError **error)
{
    g_autofree char *key = g_strconcat("key=", proftpd->keys.key, NULL);
    g_autofree char *certificate = g_strconcat("certificate=", proftpd->keys.certificate, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, program_path(), "server", "cell", proftpd->program, key, NULL);
    if (proftpd->keys.certificate)
        g_strv_builder_add(builder, certificate);
    if (!radius->port)
        g_strv_builder_add(builder, CELL_CHECK_FLAG);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    g_autofree char *settings =
        g_strdup_printf("%sRadiusAuthServer 127.0.0.1:%d %s %d\n", proftpd->settings->str,
                        radius->port ? radius->port : G_MAXUINT16, radius->secret, LOGIN_SECONDS);
    pid_t child = 0;
    AUTO_CLOSE cell = spawn_on_socket(arguments, environ, errors, &child);
    if (cell >= 0 && descriptor_pass(cell, client, bytes_of_text(settings)))
        return g_steal_fd(&cell);
    error_set_errno(error, errno, "start %s for ProFTPD", program_path());
    return -1;
}

int proftpd_start(const Proftpd *proftpd, int client, const RadiusAddress *radius, GError **error)
{
    return start_cell(proftpd, client, radius, STDERR_FILENO, error);
}

static bool try_cell(const Proftpd *proftpd, GError **error)
{
    AUTO_CLOSE said = memfd_create("proftpd", MFD_CLOEXEC);
    AUTO_CLOSE nobody = open("/dev/null", O_RDWR | O_CLOEXEC);
    AUTO_CLOSE cell = start_cell(proftpd, nobody, &(RadiusAddress){.secret = "none"}, said, error);
    if (cell < 0)
        return false;
    AUTO_BUFFER answers = {0};
    AUTO_CLOSE device = descriptor_receive(cell, &answers);
    char verdict = 0;
    if (device >= 0 && read(cell, &verdict, 1) == 1)
        return true;
    char text[2048] = "";
    if (pread(said, text, sizeof text - 1, 0) < 0)
        return error_set_errno(error, errno, "read what ProFTPD said");
    return error_set(error, ERROR_FAILED, "%s; %s", g_strdelimit(g_strstrip(text), "\n", ' '),
                     device < 0 ? "the server needs user namespaces and /dev/fuse for this, see docs/files.md"
                                : "ProFTPD 1.3.8 or later is needed, with the package proftpd-mod-crypto");
}

/* A cell has nothing else of this machine's. */
static char *find_program(GError **error)
{
    static const char *const paths[] = {"/usr/local/sbin/proftpd", "/usr/sbin/proftpd", "/usr/bin/proftpd"};
    for (size_t index = 0; index < G_N_ELEMENTS(paths); index++) {
        if (access(paths[index], X_OK) == 0)
            return g_strdup(paths[index]);
    }
    error_set(error, ERROR_FAILED,
              "there is no /usr/sbin/proftpd; install proftpd-core and proftpd-mod-crypto");
    return NULL;
}

Proftpd *proftpd_prepare(const Config *config, Protocol protocol, GError **error)
{
    PortRange ports = config->files.passive_ports;
    if (ports.first && (ports.first < IPPORT_RESERVED || ports.last == ports.first)) {
        error_set(error, ERROR_INVALID, "files.passive_ports must be two or more, from %d up",
                  IPPORT_RESERVED);
        return NULL;
    }
    Proftpd *proftpd = g_new(Proftpd, 1);
    *proftpd = (Proftpd){find_program(error), .settings = write_settings(&config->files, protocol)};
    bool has_keys =
        proftpd->program && (protocol == PROTOCOL_FTP ? key_files_for_tls(&proftpd->keys, config, error)
                                                      : key_files_for_ssh(&proftpd->keys, error));
    if (!has_keys || !try_cell(proftpd, error))
        g_clear_pointer(&proftpd, proftpd_free);
    return proftpd;
}
