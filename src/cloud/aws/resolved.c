/* Questions about a resolved class. */
#include "cloud/aws/resolved.h"

#include "base/text.h"

const struct aws_reservation *aws_reservation_find(const struct aws_resolved *resolved,
                                                   const char *id)
{
    VEC_EACH(reservation, &resolved->reservations)
        if (text_equal(reservation->id, id))
            return reservation;
    return NULL;
}

const struct aws_image *aws_image_for(const struct aws_resolved *resolved,
                                      const struct labels *type_labels)
{
    VEC_EACH(image, &resolved->images)
        if (!requirements_unmet(image->requirements, type_labels))
            return image;
    return NULL;
}
