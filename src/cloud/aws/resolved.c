/* Questions about a resolved class. */
#include "cloud/aws/resolved.h"

const struct aws_image *aws_image_for(const struct aws_resolved *resolved,
                                      const struct labels *type_labels)
{
    VEC_EACH(image, &resolved->images)
        if (!requirements_unmet(image->requirements, type_labels))
            return image;
    return NULL;
}
