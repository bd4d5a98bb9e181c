#include <stdio.h>

#include "base/version.h"

int main(void)
{
    printf("tenon %s\n", tenon_version());
    return 0;
}
