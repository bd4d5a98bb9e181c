#include "cloud/aws/launch/subnets.h"

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/market/market.h"

struct account {
    int64_t reported;
    int64_t taken; /* since `reported` last changed */
    int64_t held;
};

void subnet_ledger_done(struct subnet_ledger *ledger)
{
    map_done_with(&ledger->accounts, free);
}

static struct account *account_of(struct subnet_ledger *ledger, const char *id)
{
    struct account *account = map_get(&ledger->accounts, id);

    if (!account) {
        account = NEW(struct account);
        map_put(&ledger->accounts, id, account);
    }
    return account;
}

static int64_t addresses_left(struct subnet_ledger *ledger, const struct aws_subnet *subnet)
{
    struct account *account = account_of(ledger, subnet->id);

    if (account->reported != subnet->free_addresses)
        *account = (struct account){subnet->free_addresses, .held = account->held};
    return account->reported - account->taken - account->held;
}

const struct aws_subnet *subnet_ledger_emptiest(struct subnet_ledger *ledger, const struct aws *aws,
                                                const struct aws_resolved *resolved,
                                                const char *zone)
{
    const struct aws_subnet *best = NULL;
    int64_t most = 0;

    VEC_EACH(subnet, &resolved->subnets) {
        if (!text_equal(subnet->zone, zone) || !aws_market_subnet_usable(aws->market, subnet->id))
            continue;

        int64_t left = addresses_left(ledger, subnet);

        if (!best || left > most) {
            best = subnet;
            most = left;
        }
    }
    return best;
}

void subnet_ledger_hold(struct subnet_ledger *ledger, const char *id, int64_t addresses)
{
    account_of(ledger, id)->held += addresses;
}

void subnet_ledger_take(struct subnet_ledger *ledger, const char *id, int64_t addresses)
{
    account_of(ledger, id)->taken += addresses;
}
