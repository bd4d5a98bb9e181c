#include "report/catalog.h"

#include <inttypes.h>

#include "model/names.h"

static void add_price(struct grid *grid, int decimals, double price)
{
    if (price < 0)
        grid_add(grid, "-");
    else
        grid_add(grid, "%.*f", decimals, price);
}

static void add_zones(const struct page *page, struct grid *grid, const struct instance_type *type)
{
    SCOPED_BUF(list);
    VEC(const struct atom *) zones = {0};

    VEC_EACH(offering, &type->offerings)
        vec_push_in(page->arena, &zones, labels_get(offering->labels, KNOWN(LABEL_ZONE)));
    vec_sort(&zones, atom_compare_indirect);
    VEC_EACH(zone, &zones) {
        if (zone == zones.items || zone[-1] != *zone) {
            buf_separate(&list, ",");
            buf_add_text(&list, atom_text(*zone));
        }
    }
    grid_add(grid, "%s", list.length ? buf_text(&list) : "-");
}

static void add_details(const struct page *page, struct grid *grid,
                        const struct instance_type *type)
{
    SCOPED_BUF(others);
    uint64_t reserved = 0;

    VEC_EACH(offering, &type->offerings)
        if (labels_get(offering->labels, KNOWN(LABEL_CAPACITY_TYPE)) == KNOWN(CAPACITY_RESERVED))
            reserved += offering->available;
    grid_add(grid, "%" PRIu64, reserved);
    add_zones(page, grid, type);
    VEC_EACH(item, &type->allocatable) {
        if (item->name == KNOWN(RESOURCE_CPU) || item->name == KNOWN(RESOURCE_MEMORY) ||
            item->name == KNOWN(RESOURCE_PODS))
            continue;
        buf_separate(&others, ",");
        buf_printf(&others, "%s=%s", item->name->text,
                   quantity_format(item->name, item->amount).text);
    }
    grid_add(grid, "%s", others.length ? buf_text(&others) : "-");
}

void catalog_report_table(const struct page *page, const struct catalog *catalog,
                          double spot_discount)
{
    static const char *const headings[] = {
        "TYPE",    "ARCH",     "CPU",      "MEM GiB", "PODS",           "$/HOUR",
        "$/MONTH", "SPOT $/H", "RESERVED", "ZONES",   "OTHER RESOURCES"};
    struct grid grid = page_start_grid(page, page->wide ? "llrrrrrrrll" : "slrrrrrr", headings);

    VEC_EACH(type, &catalog->types) {
        const struct atom *arch = labels_get(type->labels, KNOWN(LABEL_ARCH));
        struct resources room = type->allocatable;
        double price = instance_type_price(type, KNOWN(CAPACITY_ON_DEMAND));

        grid_add(&grid, "%s", type->name->text);
        grid_add(&grid, "%s", arch ? arch->text : "-");
        grid_add(&grid, "%.2f", (double)resources_get(room, KNOWN(RESOURCE_CPU)) / 1000);
        grid_add(&grid, "%.2f", (double)resources_get(room, KNOWN(RESOURCE_MEMORY)) / (1 << 30));
        grid_add(&grid, "%" PRId64, resources_get(room, KNOWN(RESOURCE_PODS)));
        add_price(&grid, 4, price);
        add_price(&grid, 2, price * HOURS_PER_MONTH);
        add_price(&grid, 4, instance_type_price(type, KNOWN(CAPACITY_SPOT)));
        if (page->wide)
            add_details(page, &grid, type);
    }
    page_end_grid(page, &grid);
    page_say(page, "%s. CPU, memory and pods are allocatable.",
             page_count(page, catalog->types.count, "instance type"));
    if (catalog->spot_prices_assumed)
        page_say_spot_is_assumed(page, spot_discount);
}
