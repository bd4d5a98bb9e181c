/* Metrics, encodings and timers. */
#include "net/encoding.h"
#include "net/metrics.h"
#include "support/fake_platform.h"
#include "support/test.h"

static void collect(void *gauge)
{
    metric_set(gauge, METRIC_LABELS("a\"\\\n"), 0.1);
}

static void metrics_print_sorted_and_escaped(void **state)
{
    struct metrics *metrics = metrics_new();
    struct metric *histogram = metrics_histogram(metrics, "h", "H.", NULL, (double[]){1, 2}, 2);
    struct metric *gauge = metrics_gauge(metrics, "g", "G.", METRIC_LABELS("l"));
    SCOPED_BUF(text);

    metric_observe(histogram, NULL, 1);
    metric_observe(histogram, NULL, 5);
    metric_add(gauge, METRIC_LABELS("gone"), 1);
    metric_remove(gauge, METRIC_LABELS("gone"));
    metrics_on_scrape(metrics, collect, gauge);
    metrics_write(metrics, &text);
    assert_string_equal(buf_text(&text),
                        "# HELP g G.\n# TYPE g gauge\ng{l=\"a\\\"\\\\\\n\"} 0.1\n"
                        "# HELP h H.\n# TYPE h histogram\nh_bucket{le=\"1\"} 1\n"
                        "h_bucket{le=\"2\"} 1\nh_bucket{le=\"+Inf\"} 2\nh_sum 6\nh_count 2\n");
    metrics_free(metrics);
}

static void a_summary_has_the_quantiles_of_ten_minutes(void **state)
{
    struct fake_platform *fake = fake_platform_new(1);
    struct metrics *metrics = metrics_new();
    struct metric *summary = metrics_summary(metrics, "s", "S.", NULL, &fake->platform);
    SCOPED_BUF(text);

    for (int i = 0; i < 2000; i++)
        metric_observe(summary, NULL, 1000);
    fake_platform_run(fake, 6 * MINUTE_MS);
    for (int i = 100; i > 0; i--)
        metric_observe(summary, NULL, i);
    fake_platform_run(fake, 6 * MINUTE_MS);
    metrics_write(metrics, &text);
    assert_string_equal(buf_text(&text),
                        "# HELP s S.\n# TYPE s summary\ns{quantile=\"0\"} 1\n"
                        "s{quantile=\"0.5\"} 50\ns{quantile=\"0.9\"} 90\ns{quantile=\"0.99\"} 99\n"
                        "s{quantile=\"1\"} 100\ns_sum 2005050\ns_count 2100\n");
    fake_platform_run(fake, 6 * MINUTE_MS);
    metrics_write(metrics, &text);
    assert_contains(buf_text(&text), "s{quantile=\"1\"} NaN\n");
    metrics_free(metrics);
    fake_platform_free(fake);
}

static void encodings_read_back(void **state)
{
    char text[800] = "";
    struct rng rng = {1};
    struct error err;

    for (size_t length = 1; length < sizeof(text); length++) {
        SCOPED_BUF(encoded);
        SCOPED_BUF(url);
        SCOPED_BUF(decoded);

        text[length - 1] = (char)(1 + rng_below(&rng, 255));
        base64_encode(&encoded, text, length);
        assert_ok(base64_decode(&decoded, buf_text(&encoded), &err), &err);
        assert_int_equal(decoded.length, length);
        assert_string_equal(decoded.data, text);
        buf_truncate(&decoded, 0);
        url_add_query(&url, "k", text);
        assert_true(url_query_value(url.data + 1, "k", &decoded));
        assert_string_equal(decoded.data, text);
    }
}

static void check_punctual(void *context)
{
    struct timer *timer = context;

    assert_int_equal(platform_monotonic_ms(timer->platform), timer->at_ms);
}

static void timers_fire_on_time_however_they_are_moved(void **state)
{
    struct fake_platform *fake = fake_platform_new(1);
    struct rng *rng = &fake->platform.rng;
    struct timer timers[100];

    for (size_t i = 0; i < LENGTH(timers); i++)
        timer_init(&timers[i], &fake->platform, check_punctual, &timers[i]);
    for (int i = 0; i < 5000; i++) {
        timer_after(&timers[rng_below(rng, LENGTH(timers))], (int64_t)rng_below(rng, 200));
        fake_platform_run(fake, 1);
    }
    fake_platform_run(fake, 200);
    for (size_t i = 0; i < LENGTH(timers); i++)
        assert_false(timer_is_set(&timers[i]));
    fake_platform_free(fake);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metrics_print_sorted_and_escaped),
        cmocka_unit_test(a_summary_has_the_quantiles_of_ten_minutes),
        cmocka_unit_test(encodings_read_back),
        cmocka_unit_test(timers_fire_on_time_however_they_are_moved),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
