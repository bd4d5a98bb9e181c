/* What a plan does for each CapacityBuffer. */
#include "report/plan.h"

static uint32_t count_unplaced(const struct buffer_account *account)
{
    return account->size.pods - account->ready - account->starting - account->launching;
}

static const char *trouble_of(const struct buffer_account *account)
{
    return account->size.problem ? account->size.problem : account->why_unplaced;
}

struct json *plan_buffers_json(const struct plan *plan)
{
    SCOPED_ARENA(scratch);
    struct json *list = json_new_array();

    VEC_EACH(account, &plan->buffers) {
        struct json *json = json_append(list, json_new_object());

        json_set_string(json, "name", object_key(&scratch, &account->buffer->meta));
        json_set_int(json, "replicas", account->size.pods);
        json_set_int(json, "onExistingNodes", account->ready + account->starting);
        json_set_int(json, "onNewNodes", account->launching);
        json_set_int(json, "unplaced", count_unplaced(account));
        if (trouble_of(account))
            json_set_string(json, "reason", trouble_of(account));
    }
    return list;
}

void plan_buffers_table(const struct page *page, const struct plan *plan)
{
    static const char *const headings[] = {"CAPACITY BUFFER", "PODS", "ON EXISTING NODES",
                                           "ON NEW NODES", "WITHOUT ROOM"};
    struct grid grid = page_start_grid(page, page->wide ? "lrrrr" : "srrrr", headings);

    VEC_EACH(account, &plan->buffers) {
        grid_add(&grid, "%s", object_key(page->arena, &account->buffer->meta));
        grid_add(&grid, "%u", account->size.pods);
        grid_add(&grid, "%u", account->ready + account->starting);
        grid_add(&grid, "%u", account->launching);
        grid_add(&grid, "%u", count_unplaced(account));
    }
    page_end_grid(page, &grid);
    VEC_EACH(account, &plan->buffers) {
        if (!trouble_of(account))
            continue;
        page_say(page, "%s", object_key(page->arena, &account->buffer->meta));
        page_indent(page, TONE_CAUTION, trouble_of(account));
        buf_add_char(page->out, '\n');
    }
}
