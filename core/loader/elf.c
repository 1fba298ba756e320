#include "core/loader/elf.h"

#include "core/base/error.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef ElfW(Ehdr) file_header;
typedef ElfW(Phdr) segment_header;

/* The library's own header says what this machine runs. */
static bool is_for_this_machine(const file_header *header)
{
    Dl_info self;
    if (!dladdr((void *)gemmux_elf_check, &self))
        return true;
    const file_header *own = self.dli_fbase;
    return header->e_ident[EI_CLASS] == own->e_ident[EI_CLASS] && header->e_ident[EI_DATA] == own->e_ident[EI_DATA] &&
           header->e_machine == own->e_machine;
}

static gemmux_status check_contents(int file)
{
    struct stat facts;
    file_header header;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode))
        return REFUSE_PLUGIN("it is not a regular file");
    const ssize_t length = pread(file, &header, sizeof header, 0);
    if (length < SELFMAG || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return REFUSE_PLUGIN("it is not a shared object");
    if (length != sizeof header)
        return REFUSE_PLUGIN("it is cut short");
    if (!is_for_this_machine(&header))
        return REFUSE_PLUGIN("it was built for another kind of processor");
    if (header.e_type != ET_DYN || header.e_phentsize != sizeof(segment_header))
        return REFUSE_PLUGIN("it is not a shared object");

    const uint64_t size = (uint64_t)facts.st_size;
    for (unsigned i = 0; i < header.e_phnum; i++) {
        segment_header segment;
        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) != sizeof segment ||
            (segment.p_type == PT_LOAD && (segment.p_offset > size || segment.p_filesz > size - segment.p_offset)))
            return REFUSE_PLUGIN("it is cut short");
    }
    return GEMMUX_OK;
}

gemmux_status gemmux_elf_check(const char *path)
{
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return REFUSE_PLUGIN("it cannot be opened: %s", strerror(errno));
    const gemmux_status status = check_contents(file);
    close(file);
    return status;
}
