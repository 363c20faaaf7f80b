/* A pipeline of a SYCL kernel, a plan and a SYCL kernel, and a gate that holds it back. */
#ifndef TESTS_SYCL_FIXTURE_HPP
#define TESTS_SYCL_FIXTURE_HPP

#include <restride/sycl.hpp>

#include "ze_driver/control.h"

#include <chrono>
#include <cstdio>
#include <cstring>
#include <thread>

#define REQUIRE(condition)                                                                         \
    ((condition) ? void()                                                                          \
                 : throw std::logic_error("line " + std::to_string(__LINE__) + ": " #condition))

constexpr int ROWS = 37, COLUMNS = 53, COUNT = ROWS * COLUMNS;

inline const ze_test_control *driver; /* null on OpenCL */

using events = std::vector<sycl::event>;

/* Keeps back the work that follows `event`, so a submit that waited for it would never return. */
class gate {
  public:
    explicit gate(const sycl::context &context) {
        if (driver) {
            driver->hold(true);
            return;
        }
        cl_context native = sycl::get_native<sycl::backend::opencl>(context);
        user_event_ = clCreateUserEvent(native, nullptr);
        clReleaseContext(native);
        after = {sycl::make_event<sycl::backend::opencl>({user_event_}, context)};
    }
    gate(const gate &) = delete;
    ~gate() {
        open();
    }

    /* The test driver runs the newest work first. A real device gets time to run ahead. */
    void open_late() {
        if (!driver)
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
        open();
    }

    void open() {
        if (driver) {
            driver->hold(false);
        } else if (user_event_) {
            clSetUserEventStatus(user_event_, CL_COMPLETE);
            clReleaseEvent(std::exchange(user_event_, nullptr));
        }
    }

    events after;

  private:
    cl_event user_event_ = nullptr;
};

inline restride::plan plan_text(const restride::queue &queue, const char *text) {
    const std::unique_ptr<rst_graph, void (*)(rst_graph *)> graph(rst_graph_new(), rst_graph_free);
    const int64_t shape[] = {ROWS, COLUMNS};
    rst_input(graph.get(), "x", RST_I32, 2, shape, nullptr);
    return queue.make_plan(rst_parse(graph.get(), text));
}

/* A kernel counts into x, restride transposes x into y, and a kernel doubles y into z. */
struct pipeline {
    explicit pipeline(bool in_order, sycl::async_handler handler = {})
        : sycl_queue(
              sycl::device(), handler ? handler : [](sycl::exception_list) { abort(); },
              in_order ? sycl::property_list{sycl::property::queue::in_order()}
                       : sycl::property_list{}) {
        /* Once through, so that nothing is being compiled while a test waits for a fault. */
        consume(sycl_queue, {transpose({produce(0, {})})}).wait();
        sycl_queue.fill(x, -1, 3 * COUNT).wait();
    }
    pipeline(const pipeline &) = delete;
    ~pipeline() {
        sycl_queue.wait();
        sycl::free(x, sycl_queue);
    }

    sycl::event produce(int first, const events &after) {
        return sycl_queue.parallel_for(COUNT, after,
                                       [x = x, first](sycl::id<1> i) { x[i] = first + int(i); });
    }

    sycl::event transpose(const events &after) const {
        return queue.submit(plan, {x, y}, after);
    }

    sycl::event consume(sycl::queue &on, const events &after) const {
        return on.parallel_for(COUNT, after, [y = y, z = z](sycl::id<1> i) { z[i] = 2 * y[i]; });
    }

    bool is_right(int first) {
        std::vector<int> seen(COUNT);
        sycl_queue.copy(z, seen.data(), COUNT).wait();
        for (int i = 0; i < COUNT; i++)
            if (seen[i] != 2 * (first + i % ROWS * COLUMNS + i / ROWS))
                return false;
        return true;
    }

    sycl::queue sycl_queue;
    restride::queue queue{sycl_queue};
    restride::plan plan = plan_text(queue, "x.T");
    int *x = sycl::malloc_device<int>(3 * COUNT, sycl_queue), *y = x + COUNT, *z = y + COUNT;
};

template <typename Call> bool throws(rst_status status, const char *words, Call call) {
    try {
        call();
    } catch (const restride::exception &failure) {
        if (failure.status() == status && std::strstr(failure.what(), words))
            return true;
        std::printf("threw %s: %s\n", rst_status_name(failure.status()), failure.what());
    }
    return false;
}

#endif
