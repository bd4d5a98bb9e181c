#include "cli/screen.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

bool screen_takes_escapes(int descriptor)
{
    return isatty(descriptor) && !text_equal(getenv("TERM"), "dumb");
}

struct screen screen_of(int descriptor)
{
    struct winsize size = {0};
    bool sized = ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col;

    return (struct screen){
        .width = sized ? size.ws_col : TERMINAL_DEFAULT_WIDTH,
        .colour = screen_takes_escapes(descriptor) && text_empty(getenv("NO_COLOR")),
    };
}
