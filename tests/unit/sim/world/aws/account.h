/* A model of an AWS account behind the processes' transport, which the real provider calls.
 * It follows AWS's documentation, and has not been compared with AWS. Times are monotonic. */
#pragma once

#include "sim/world/world.h"
#include "support/fake_aws.h"

#define ACCOUNT_CLUSTER "test"
#define ACCOUNT_QUEUE "notices"
#define ACCOUNT_TYPES 3
#define ACCOUNT_ZONES 3
#define ACCOUNT_GROUPS 2
#define ACCOUNT_OFFERINGS (ACCOUNT_TYPES * ACCOUNT_ZONES * 2)

struct machine_type {
    const char *name;
    int cpus;
    int memory_mib;
    int allocatable_cpu_milli;
    int interfaces;
    int addresses; /* of each interface */
    double price;
};

extern const struct machine_type MACHINE_TYPES[ACCOUNT_TYPES];
extern const char *const MACHINE_ZONES[ACCOUNT_ZONES];
extern const char *const SECURITY_GROUPS[ACCOUNT_GROUPS];

struct machine_template {
    const char *name;
    struct json *tags; /* by key */
    const char *user_data;
    const char *profile;
    bool has_group[ACCOUNT_GROUPS];
    int64_t shows_ms;
    bool foreign;
    bool deleted;
};

/* An instance, as it truly is. */
struct machine {
    const char *id;
    const char *provider_id;
    const struct machine_type *type;
    uint32_t zone;
    bool spot;
    bool foreign;
    const char *image;
    const char *token;                       /* of its fleet */
    const struct machine_template *template; /* NULL if it is foreign */
    struct json *tags;                       /* by key */
    const char *claim_uid;                   /* of the claim that has recorded it, or NULL */

    int64_t launched_ms;
    int64_t shows_ms; /* in descriptions */
    int64_t tags_show_ms;
    int64_t boots_ms; /* these two are NEVER_MS if it does not, and once it has */
    int64_t ready_ms;
    int64_t impaired_ms; /* these three are NEVER_MS until they are known */
    int64_t ending_ms;
    int64_t ended_ms;
    bool ends_silently; /* no notice of its end is sent, or one has been */
};

enum call_fate {
    CALL_SERVED,
    CALL_THROTTLED,
    CALL_FAILED,       /* with a 5xx, and nothing happens */
    CALL_FAILED_AFTER, /* applied, and then answered with a 5xx */
    CALL_REPLY_LOST,   /* applied; then the connection is cut */
    CALL_REPLY_SLOW,   /* applied, and answered perhaps after the client's timeout */
    CALL_APPLIED_LATE, /* the connection is cut; then it is applied */
    CALL_FATE_COUNT,
};

/* A zeroed struct is a perfect cloud. */
struct weather {
    double fates[CALL_FATE_COUNT]; /* the share of calls that meet each fate */
    bool writes_only;              /* narrows the calls at risk */
    int64_t lag_ms;                /* at most, until a new thing shows; and again for its tags */
    int64_t staleness_ms;          /* at most, the age of a description */
    double omissions;              /* the share of instances that a description leaves out */
    double short_lists;            /* of other descriptions, those that lack an item */
    double duds;                   /* of instances, those that never register */
    uint32_t page_size;            /* 0 for what the caller asks */
};

struct account {
    struct sim_world *world;
    struct fake_aws *api;
    struct arena *arena; /* the world's */
    struct weather weather;

    VEC(struct machine *) machines;
    VEC(struct machine_template *) templates;
    VEC(struct message *) messages;
    struct map fleets;                /* by client token */
    struct json *profiles;            /* as IAM gives them, by name */
    struct json *shortened;           /* the actions that have given a short list */
    int64_t stock[ACCOUNT_OFFERINGS]; /* how many more can be had; negative for any number */
    uint32_t release;                 /* of the image */
    int64_t blind_until_ms;           /* descriptions are empty until then */
    int64_t outage_until_ms;          /* calls meet `outage` until then */
    enum call_fate outage;
    int64_t writes_left; /* until the leader dies; 0 for no limit */
    struct timer *kubelets;
};

struct account_reply {
    struct json *body; /* for the caller to free; NULL for a refusal */
    const char *code;
    int status;
    int64_t delay_ms;
};

typedef struct account_reply action_fn(struct account *account,
                                       const struct fake_aws_request *request);

static inline struct account_reply reply_with(struct json *body)
{
    return (struct account_reply){.body = body};
}

static inline struct account_reply refusal(int status, const char *code)
{
    return (struct account_reply){.code = code, .status = status};
}

/* calls.c */

void calls_start(struct account *account);

/* account.c */

int64_t account_now_ms(const struct account *account);
struct time_text account_time(const struct account *account, int64_t at_ms);

/* When something that is made now will show. */
int64_t account_shows_ms(struct account *account);
bool account_is_blind(const struct account *account);
struct json *account_add_item(struct json *parent, const char *list);

/* An object in the account's arena. */
struct json *account_yaml(struct account *account, const char *yaml);

/* queries.c */

/* Adds the request's PREFIXTag.N to an object of tags by key. */
void query_read_tags(const struct fake_aws_request *request, const char *prefix, struct json *tags);
void query_write_tags(struct json *item, const struct json *tags);

/* Whether a parameter that starts with `prefix` has this value. */
bool query_lists(const struct fake_aws_request *request, const char *prefix, const char *value);

/* `id` and `state` are an instance's, or NULL. */
bool query_filters_allow(const struct fake_aws_request *request, const struct json *tags,
                         const char *id, const char *state);

struct page {
    uint32_t at; /* an index into all that there is */
    uint32_t room;
};

struct page query_page(const struct account *account, const struct fake_aws_request *request);
void query_end_page(struct json *reply, struct page page, uint32_t count);

/* instances.c */

struct machine *machine_add(struct account *account, const struct machine_type *type,
                            uint32_t zone);
struct machine *account_machine(const struct account *account, const char *provider_id);
bool machine_is_live(const struct account *account, const struct machine *machine);
const char *machine_tag(const struct machine *machine, const char *key);

/* It starts to shut down then, unless it does so earlier. */
void machine_end(struct account *account, struct machine *machine, int64_t at_ms);
action_fn ec2_describe_instances, ec2_describe_status, ec2_terminate, ec2_create_tags;

/* fleets.c */

struct machine_template *template_add(struct account *account, const char *name);
bool template_is_for_dry_run(const struct machine_template *template);
action_fn ec2_create_template, ec2_describe_templates, ec2_delete_template, ec2_create_fleet,
    ec2_run_instances;

/* region.c */

const char *region_image(struct account *account);
double region_price(const struct machine_type *type, uint32_t zone, bool spot);
action_fn ec2_describe_types, ec2_describe_offerings, ec2_describe_spot_prices,
    ec2_describe_subnets, ec2_describe_groups, ec2_describe_images, ssm_get_parameter,
    eks_describe_cluster;

/* profiles.c */

action_fn iam_get, iam_list, iam_create, iam_delete, iam_add_role, iam_remove_role;

/* queue.c */

/* `state` may be NULL. */
void queue_send(struct account *account, const struct machine *machine, const char *detail_type,
                const char *state);
bool queue_is_empty(const struct account *account);
action_fn sqs_get_url, sqs_receive, sqs_delete;

/* kubelets.c */

void kubelets_start(struct account *account);
void kubelets_wake(struct account *account, int64_t at_ms);

/* weather.c */

extern const struct deed WEATHER_DEEDS[];
void weather_draw(struct account *account);

/* What is under way runs its course: late calls land, and warned instances end. */
void weather_clear(struct account *account);

/* checks.c */

void check_launch(struct account *account, const struct machine *machine);
void check_unclaimed(struct account *account, const struct machine *machine);
void check_claim(struct account *account, const struct revision *revision);
MUST_CHECK bool check_leftovers(const struct account *account, struct error *err);
