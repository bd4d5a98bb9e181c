#include "net/self_signed.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "net/certificate.h"

void self_signed_make(struct buf *certificate, struct buf *key, bool rsa)
{
    struct certificate_request request = {
        .common_name = "localhost", .hosts = "DNS:localhost,IP:127.0.0.1,IP:::1", .rsa = rsa};
    struct error err;

    if (!certificate_make(&request, certificate, key, &err))
        abort(); /* there is no authority to be at fault */
}

static bool create_file(const char *path, mode_t mode, const struct buf *text, struct error *err)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    if (file < 0)
        return error_set(err, ERROR_FAILED, "cannot create %s: %s", path, strerror(errno));

    bool whole = write(file, text->data, text->length) == (ssize_t)text->length;

    if (close(file) == 0 && whole)
        return true;
    unlink(path);
    return error_set(err, ERROR_FAILED, "cannot write %s", path);
}

/* A failure shows when a file is created there. */
static void make_folders(const char *folder)
{
    AUTO_FREE char *path = xprintf("%s/", folder);

    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
}

bool self_signed_ensure(const char *folder, const char *certificate_file, const char *key_file,
                        struct error *err)
{
    SCOPED_BUF(certificate);
    SCOPED_BUF(key);

    if (access(certificate_file, F_OK) == 0 || access(key_file, F_OK) == 0)
        return true;
    self_signed_make(&certificate, &key, true); /* it must suit any later list of cipher suites */
    make_folders(folder);
    if (!create_file(key_file, 0600, &key, err))
        return false;
    if (create_file(certificate_file, 0644, &certificate, err))
        return true;
    unlink(key_file);
    return false;
}
