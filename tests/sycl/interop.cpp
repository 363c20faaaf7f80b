/* <restride/sycl.hpp> between SYCL kernels, on the default SYCL device. `./dev test sycl` runs this
 * on OpenCL, and on the Level Zero test driver. */
#include "sycl/fixture.hpp"

#include <future>

/* There is no third backend to hand, so this takes the place of the SYCL library's function. */
static bool pretend_cuda;
sycl::backend sycl::queue::get_backend() const noexcept {
    return pretend_cuda ? sycl::backend::ext_oneapi_cuda : get_context().get_backend();
}

/* Intel's OpenCL runtime for CPUs can deadlock when an out-of-order queue is destroyed just after
 * its last kernel: the worker that frees the kernel then waits for its own task. So this program
 * keeps all its OpenCL queues. */
extern "C" cl_int clReleaseCommandQueue(cl_command_queue) {
    return CL_SUCCESS;
}

namespace {

void an_in_order_queue_needs_no_events() {
    pipeline p(true);
    gate closed(p.sycl_queue.get_context());
    p.produce(7, closed.after);
    p.transpose({});
    p.consume(p.sycl_queue, {});
    closed.open_late();
    REQUIRE(p.is_right(7));
}

enum omission { NOTHING, BEFORE_PLAN, AFTER_PLAN };

/* The reader has a queue of its own, where nothing but the plan's event can hold it back. */
bool run_out_of_order(omission omitted) {
    pipeline p(false);
    sycl::queue reader(p.sycl_queue.get_context(), p.sycl_queue.get_device());
    gate closed(p.sycl_queue.get_context());
    const sycl::event produced = p.produce(7, closed.after);
    const sycl::event moved = p.transpose(omitted == BEFORE_PLAN ? events{} : events{produced});
    sycl::event consumed = p.consume(reader, omitted == AFTER_PLAN ? events{} : events{moved});
    if (omitted != NOTHING && !driver)
        consumed.wait();
    closed.open_late();
    sycl::event::wait({consumed, moved, produced});
    return p.is_right(7);
}

void events_order_an_out_of_order_queue() {
    REQUIRE(run_out_of_order(NOTHING));
}

void the_result_is_wrong_if_either_dependency_is_left_out() {
    REQUIRE(!run_out_of_order(BEFORE_PLAN));
    REQUIRE(!run_out_of_order(AFTER_PLAN));
}

void a_submit_goes_to_the_driver_with_no_copy_and_no_wait() {
    for (bool in_order : {true, false}) {
        pipeline p(in_order);
        rst_pointer_info info = {};
        info.size = sizeof info;
        restride::check(rst_pointer_get_info(p.queue.context(), p.y, &info));
        REQUIRE(info.kind == RST_MEMORY_DEVICE);

        gate closed(p.sycl_queue.get_context());
        const sycl::event produced = p.produce(3, closed.after);
        const auto calls = [](const char *name) { return driver ? driver->calls(name) : 0; };
        const uint64_t copies = calls("zeCommandListAppendMemoryCopy");
        const uint64_t launches = calls("zeCommandListAppendLaunchKernel");
        const sycl::event moved = p.transpose({produced});
        REQUIRE(!restride::detail::is_complete(moved));
        REQUIRE(restride::detail::is_with_the_driver(moved));
        REQUIRE(calls("zeCommandListAppendMemoryCopy") == copies);
        REQUIRE(!driver || calls("zeCommandListAppendLaunchKernel") == launches + 1);
        closed.open();
        p.consume(p.sycl_queue, {moved}).wait();
        REQUIRE(p.is_right(3));
    }
}

void waiting_for_the_sycl_queue_waits_for_its_plans() {
    pipeline p(false);
    int *seen = sycl::malloc_host<int>(COUNT, p.sycl_queue);
    seen[1] = 0;
    gate closed(p.sycl_queue.get_context());
    p.queue.submit(p.plan, {p.x, seen}, {p.produce(1, closed.after)});
    closed.open();
    p.sycl_queue.wait();
    REQUIRE(seen[1] == 1 + COLUMNS);
    sycl::free(seen, p.sycl_queue);
}

/* Enough rounds that native events are reused while old sycl::events are still held. */
void a_long_chain_keeps_its_order_and_its_old_events() {
    for (bool in_order : {true, false}) {
        pipeline p(in_order);
        events moved, last;
        for (int round = 0; round < 150; round++) {
            moved.push_back(p.transpose({p.produce(round, last)}));
            last = {p.consume(p.sycl_queue, {moved.back()})};
            if (round % 30 == 29) {
                last[0].wait();
                REQUIRE(p.is_right(round));
            }
        }
        p.queue.wait_and_throw();
        REQUIRE(std::all_of(moved.begin(), moved.end(), restride::detail::is_complete));
    }
}

void a_plan_follows_a_host_task_without_blocking_its_caller() {
    for (bool in_order : {true, false}) {
        pipeline p(in_order);
        std::promise<void> go;
        const sycl::event task = p.sycl_queue.submit([&](sycl::handler &handler) {
            handler.host_task([wanted = go.get_future().share()] { wanted.wait(); });
        });
        const sycl::event produced = p.produce(5, {task});
        const sycl::event moved = p.transpose(in_order ? events{} : events{produced, task});
        sycl::event consumed = p.consume(p.sycl_queue, {moved});
        go.set_value();
        consumed.wait();
        REQUIRE(p.is_right(5));
    }
}

void events_may_be_empty_finished_or_of_another_context() {
    for (bool in_order : {true, false}) {
        pipeline p(in_order);
        const sycl::device device = p.sycl_queue.get_device();
        sycl::queue other(sycl::context(device), device);
        std::vector<int> from(COUNT, 9), to(COUNT);
        sycl::event finished = p.produce(2, {});
        finished.wait();
        p.transpose({sycl::event(), p.sycl_queue.memcpy(p.x, p.y, 0)}).wait();
        p.transpose({finished, other.copy(from.data(), to.data(), COUNT)}).wait();
        REQUIRE(to == from);
        p.consume(p.sycl_queue, {}).wait();
        REQUIRE(p.is_right(2));
    }
}

void plain_memory_is_staged_without_blocking_the_caller() {
    pipeline p(true);
    std::vector<int> out(COUNT);
    gate closed(p.sycl_queue.get_context());
    p.produce(4, closed.after);
    sycl::event moved = p.queue.submit(p.plan, {p.x, out.data()});
    closed.open_late();
    moved.wait();
    REQUIRE(out[1] == 4 + COLUMNS && out[COUNT - 1] == 4 + COUNT - 1);
}

void a_plan_outlives_its_queue_and_serves_others_of_its_context_only() {
    pipeline p(true);
    const sycl::device device = p.sycl_queue.get_device();
    p.plan = plan_text(restride::queue(sycl::queue(p.sycl_queue.get_context(), device)), "x.T");
    p.consume(p.sycl_queue, {p.transpose({p.produce(6, {})})});
    p.plan = {};
    REQUIRE(p.is_right(6));
    REQUIRE(throws(RST_ERROR_VALUE, "empty", [&] { p.transpose({}); }));
    p.plan = plan_text(restride::queue(sycl::queue(sycl::context(device), device)), "x.T");
    REQUIRE(throws(RST_ERROR_VALUE, "another SYCL context", [&] { p.transpose({}); }));
}

void an_empty_plan_and_one_in_place_keep_the_order_and_do_not_block() {
    for (bool in_order : {true, false}) {
        pipeline p(in_order);
        const restride::plan empty = plan_text(p.queue, "x[:0]");
        gate closed(p.sycl_queue.get_context());
        const sycl::event nothing =
            p.queue.submit(empty, {p.x, nullptr}, {p.produce(9, closed.after)});
        const sycl::event moved = p.queue.submit(p.plan, {p.x, p.x}, {nothing});
        sycl::event consumed = p.consume(p.sycl_queue, {p.sycl_queue.copy(p.x, p.y, COUNT, moved)});
        closed.open_late();
        consumed.wait();
        REQUIRE(p.is_right(9));
    }
}

/* With a context of its own, so that restride's native events really are destroyed. */
void sycl_goes_on_when_all_of_restride_is_gone() {
    const sycl::device device;
    const sycl::context context(device);
    std::vector<sycl::queue> queues = {{context, device},
                                       {context, device, sycl::property::queue::in_order()}};
    int *x = sycl::malloc_shared<int>(2 * COUNT, queues[0]);
    events moved;
    {
        const restride::plan plan = plan_text(restride::queue(queues[0]), "x.T");
        for (sycl::queue &queue : queues)
            moved.push_back(restride::queue(queue).submit(plan, {x, x + COUNT},
                                                          {queue.fill(x, 3, COUNT, moved)}));
    }
    for (sycl::queue &queue : queues) {
        queue.single_task(moved, [x] { x[COUNT] += 1; }).wait();
        queue.wait_and_throw();
    }
    REQUIRE(x[COUNT] == 5 &&
            std::all_of(moved.begin(), moved.end(), restride::detail::is_complete));
    sycl::free(x, context);
}

void threads_share_a_queue() {
    pipeline p(false);
    const sycl::event produced = p.produce(8, {});
    std::vector<std::future<int>> seen;
    for (int thread = 0; thread < 4; thread++)
        seen.push_back(std::async(std::launch::async, [&] {
            int *out = sycl::malloc_shared<int>(COUNT, p.sycl_queue);
            events last = {produced};
            for (int round = 0; round < 20; round++)
                last = {p.queue.submit(p.plan, {p.x, out}, last)};
            p.queue.wait_and_throw();
            const int value = out[1];
            sycl::free(out, p.sycl_queue);
            return value;
        }));
    for (auto &each : seen)
        REQUIRE(each.get() == 8 + COLUMNS);
}

void operators_and_casts_run_between_sycl_kernels() {
    pipeline p(true);
    const restride::graph graph;
    const restride::expr x = graph.input<int>("x", {ROWS, COLUMNS}).permute();
    const restride::expr gain = graph.input<float>("gain");
    const restride::expr scaled = clip(x.cast<float>() * gain - 100, -50.5, 300);
    const restride::expr result = where(x % 3 == 0, 1 - (x >> 2).cast<float>(), -scaled / 4);
    const restride::plan plan = p.queue.make_plan(result.cast<sycl::half>());
    float *factor = sycl::malloc_shared<float>(1, p.sycl_queue);
    sycl::half *out = sycl::malloc_shared<sycl::half>(COUNT, p.sycl_queue);
    for (const float each : {0.25F, 2.0F}) {
        *factor = each;
        p.produce(0, {});
        p.queue.submit(plan, {p.x, factor, out}).wait();
        for (int i = 0; i < COUNT; i++) {
            const int k = i % ROWS * COLUMNS + i / ROWS;
            const float clipped = std::clamp(float(k) * each - 100, -50.5F, 300.0F);
            REQUIRE(out[i] == sycl::half(k % 3 == 0 ? float(1 - (k >> 2)) : -clipped / 4));
        }
    }
    sycl::free(factor, p.sycl_queue);
    sycl::free(out, p.sycl_queue);
    REQUIRE(throws(RST_ERROR_TYPE, "float32", [&] { p.queue.make_plan(gain << 1); }));
}

void axpby_reads_its_destination_unless_beta_is_zero() {
    using number = std::complex<float>;
    pipeline p(false);
    number *a = sycl::malloc_shared<number>(2 * COUNT, p.sycl_queue), *b = a + COUNT;
    for (int i = 0; i < COUNT; i++) {
        a[i] = number(float(i), 1);
        b[i] = number(NAN, NAN);
    }
    const sycl::event set = p.queue.axpby(2, a, {ROWS, COLUMNS}, {}, 0, b);
    p.queue.axpby(number(0, 1), a, {ROWS, COLUMNS}, {1, 0}, 3, b, {set}, RST_AXPBY_CONJ);
    p.queue.wait_and_throw();
    for (int i = 0; i < COUNT; i++) {
        const number from = a[i % ROWS * COLUMNS + i / ROWS];
        REQUIRE(b[i] == number(0, 1) * std::conj(from) + 6.0F * from);
    }
    sycl::free(a, p.sycl_queue);
}

void a_usm_pointer_without_its_queue_is_refused() {
    pipeline p(true);
    const int64_t count = COUNT;
    std::vector<int> plain(COUNT);
    const rst_array from = {p.x, RST_I32, 1, &count, nullptr};
    const rst_array to = {plain.data(), RST_I32, 1, &count, nullptr};
    if (!driver) { /* a CPU's device memory is the host's */
        restride::check(rst_copy(nullptr, &to, &from));
        REQUIRE(plain[5] == -1);
        return;
    }
    REQUIRE(throws(RST_ERROR_VALUE, "is device memory of Test GPU 0",
                   [&] { restride::check(rst_copy(nullptr, &to, &from)); }));
}

void refused_work_throws_at_once() {
    pipeline p(true);
    REQUIRE(throws(RST_ERROR_AXIS, "axis 5", [&] { plan_text(p.queue, "flip(x, 5)"); }));
    REQUIRE(throws(RST_ERROR_VALUE, "buffers", [&] { p.queue.submit(p.plan, {p.x}); }));
    REQUIRE(throws(RST_ERROR_VALUE, "bytes", [&] { p.queue.submit(p.plan, {{p.x, 8}, p.y}); }));
    p.consume(p.sycl_queue, {p.transpose({p.produce(1, {})})});
    p.queue.wait_and_throw();
    REQUIRE(p.is_right(1));
}

void a_bad_index_is_thrown_once_or_else_reaches_the_async_handler() {
    std::vector<std::exception_ptr> handled;
    pipeline p(true, [&](sycl::exception_list list) { handled.assign(list.begin(), list.end()); });
    const restride::plan gather = plan_text(p.queue, "x.reshape(-1)[x]");
    std::vector<int> plain(COUNT);
    p.produce(1, {});
    for (int *out : {p.y, plain.data()}) {
        p.queue.submit(gather, {p.x, out});
        p.transpose({});
        REQUIRE(throws(RST_ERROR_INDEX, "index 1961", [&] { p.queue.wait_and_throw(); }));
        p.queue.wait_and_throw();
    }
    restride::queue(p.sycl_queue).submit(gather, {p.x, p.y});
    p.sycl_queue.wait_and_throw();
    REQUIRE(handled.size() == 1);
    REQUIRE(throws(RST_ERROR_INDEX, "index 1961", [&] { std::rethrow_exception(handled[0]); }));
}

void another_backend_is_refused_by_name() {
    const sycl::device device;
    const sycl::queue queue(sycl::context(device), device);
    pretend_cuda = true;
    const bool refused = throws(RST_ERROR_UNSUPPORTED,
                                "level_zero and opencl backends, and this queue is on "
                                "ext_oneapi_cuda",
                                [&] { restride::queue{queue}; });
    pretend_cuda = false;
    REQUIRE(refused);
}

} // namespace

#define TEST(name)                                                                                 \
    { #name, name }

int main(int argc, char **argv) {
    const std::pair<const char *, void (*)()> tests[] = {
        TEST(an_in_order_queue_needs_no_events),
        TEST(events_order_an_out_of_order_queue),
        TEST(the_result_is_wrong_if_either_dependency_is_left_out),
        TEST(a_submit_goes_to_the_driver_with_no_copy_and_no_wait),
        TEST(waiting_for_the_sycl_queue_waits_for_its_plans),
        TEST(a_long_chain_keeps_its_order_and_its_old_events),
        TEST(a_plan_follows_a_host_task_without_blocking_its_caller),
        TEST(events_may_be_empty_finished_or_of_another_context),
        TEST(plain_memory_is_staged_without_blocking_the_caller),
        TEST(a_plan_outlives_its_queue_and_serves_others_of_its_context_only),
        TEST(an_empty_plan_and_one_in_place_keep_the_order_and_do_not_block),
        TEST(sycl_goes_on_when_all_of_restride_is_gone),
        TEST(threads_share_a_queue),
        TEST(operators_and_casts_run_between_sycl_kernels),
        TEST(axpby_reads_its_destination_unless_beta_is_zero),
        TEST(a_usm_pointer_without_its_queue_is_refused),
        TEST(refused_work_throws_at_once),
        TEST(a_bad_index_is_thrown_once_or_else_reaches_the_async_handler),
        TEST(another_backend_is_refused_by_name),
    };
    std::setbuf(stdout, nullptr);
    const sycl::device device;
    std::printf("%s\n", device.get_info<sycl::info::device::name>().c_str());
    if (device.get_backend() == sycl::backend::ext_oneapi_level_zero) {
        driver = ze_test_find_control();
        REQUIRE(driver);
    }
    const restride::queue keeps_the_kernels{sycl::queue(device)};
    int failed = 0;
    for (const auto &[name, test] : tests) {
        if (argc > 1 && !std::strstr(name, argv[1]))
            continue;
        std::printf("%s: ", name);
        try {
            test();
            std::printf("ok\n");
        } catch (const std::exception &failure) {
            std::printf("FAILED: %s\n", failure.what());
            failed++;
        }
    }
    return failed != 0;
}
