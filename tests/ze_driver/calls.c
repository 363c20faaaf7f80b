/* What surrounds every entry point: the lock, the call counters and injected failures. */
#include "control.h"
#include "driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

bool device_lost, device_held;
_Atomic uint64_t compilations, migrations, gpus_touched;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t call_ended = PTHREAD_COND_INITIALIZER;
static _Thread_local const char *current_call = "start-up";
static _Atomic pid_t owner;

static struct counter {
    const char *name;
    uint64_t calls;
} counters[128];

static struct {
    char prefix[64];
    bool armed;
    uint64_t countdown; /* 0 fails every call */
    ze_result_t result;
    const char *victim;
} failure;

void misuse(const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "ze test driver: %s: %s\n", current_call, text);
    abort();
}

static bool starts_with(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static void count_call(const char *name) {
    struct counter *counter = counters;
    while (counter->name && counter->name != name)
        counter++;
    counter->name = name;
    counter->calls++;
}

static ze_result_t injected_result(const char *name) {
    if (!failure.armed || !starts_with(name, failure.prefix))
        return ZE_RESULT_SUCCESS;
    if (failure.countdown > 1) {
        failure.countdown--;
        return ZE_RESULT_SUCCESS;
    }
    failure.armed = failure.countdown == 0;
    failure.victim = name;
    if (failure.result == ZE_RESULT_ERROR_DEVICE_LOST) {
        device_lost = true;
        drop_pending_commands();
    }
    return failure.result;
}

ze_result_t enter_call(const char *name) {
    current_call = name;
    if (owner && owner != getpid())
        misuse("the driver was started before a fork, and belongs to the parent");
    pthread_mutex_lock(&lock);
    if (!owner)
        owner = getpid();
    if (settings.trace)
        (void)fprintf(stderr, "ze test driver: %s\n", name);
    count_call(name);
    return device_lost ? ZE_RESULT_ERROR_DEVICE_LOST : injected_result(name);
}

static void unlock(void) {
    pthread_cond_broadcast(&call_ended);
    pthread_mutex_unlock(&lock);
}

void leave_call(const ze_result_t *unused) {
    (void)unused;
    unlock();
}

uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void sleep_until(uint64_t deadline) {
    struct timespec until = {(time_t)(deadline / 1000000000), (long)(deadline % 1000000000)};
    pthread_cond_clockwait(&call_ended, &lock, CLOCK_MONOTONIC, &until);
}

static uint64_t control_calls(const char *prefix) {
    uint64_t total = 0;
    pthread_mutex_lock(&lock);
    for (const struct counter *counter = counters; counter->name; counter++)
        if (starts_with(counter->name, prefix))
            total += counter->calls;
    unlock();
    return total;
}

static void control_inject(const char *prefix, uint64_t nth, uint32_t result) {
    pthread_mutex_lock(&lock);
    (void)snprintf(failure.prefix, sizeof failure.prefix, "%s", prefix ? prefix : "");
    failure.armed = prefix != NULL;
    failure.countdown = nth;
    failure.result = (ze_result_t)result;
    failure.victim = NULL;
    if (!prefix)
        device_lost = false;
    unlock();
}

static const char *control_failed_call(void) {
    pthread_mutex_lock(&lock);
    const char *victim = failure.victim;
    unlock();
    return victim;
}

static void control_lose_device(void) {
    pthread_mutex_lock(&lock);
    device_lost = true;
    drop_pending_commands();
    unlock();
}

static void control_hold(bool held) {
    pthread_mutex_lock(&lock);
    device_held = held;
    unlock();
}

static uint64_t read_locked(uint64_t (*read)(void)) {
    pthread_mutex_lock(&lock);
    uint64_t value = read();
    unlock();
    return value;
}

static uint64_t control_pending_commands(void) {
    return read_locked(pending_commands);
}

static uint64_t control_live_objects(void) {
    return read_locked(live_objects);
}

static uint64_t control_compilations(void) {
    return compilations;
}

static uint64_t control_migrations(void) {
    return migrations;
}

static uint64_t control_gpus_touched(void) {
    return gpus_touched;
}

__attribute__((visibility("default"))) const struct ze_test_control ze_test_control = {
    .calls = control_calls,
    .inject = control_inject,
    .failed_call = control_failed_call,
    .lose_device = control_lose_device,
    .hold = control_hold,
    .pending_commands = control_pending_commands,
    .live_objects = control_live_objects,
    .compilations = control_compilations,
    .migrations = control_migrations,
    .gpus_touched = control_gpus_touched,
};

__attribute__((constructor)) static void read_failure_settings(void) {
    control_inject(getenv("ZE_TEST_FAIL_CALL"), number_setting("ZE_TEST_FAIL_NTH", 0),
                   (uint32_t)number_setting("ZE_TEST_FAIL_RESULT", ZE_RESULT_ERROR_UNKNOWN));
}
