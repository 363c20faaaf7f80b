/* restride on a SYCL program's own queue and USM pointers, with no copy and no wait on the host.
 *
 *     restride::queue queue(sycl_queue);
 *     restride::plan plan = queue.make_plan(rst_parse(graph, "x.T"));
 *     sycl::event done = queue.submit(plan, {x, out}, {written});
 *
 * Header-only C++17 for DPC++, on its Level Zero and OpenCL backends. Link with -lrestride. */
#ifndef RESTRIDE_SYCL_HPP
#define RESTRIDE_SYCL_HPP

#include <restride.h>
#include <restride/expr.hpp>
#include <restride/native.h>

#include <sycl/sycl.hpp>

#ifndef SYCL_EXT_ONEAPI_BACKEND_LEVEL_ZERO
#error "<restride/sycl.hpp> needs DPC++. With another SYCL, use <restride/native.h>."
#endif

#include <sycl/ext/oneapi/backend/level_zero.hpp>
#include <sycl/ext/oneapi/bfloat16.hpp>

#include <algorithm>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace restride {

template <> inline constexpr rst_dtype dtype_of<sycl::half> = RST_F16;
template <> inline constexpr rst_dtype dtype_of<sycl::ext::oneapi::bfloat16> = RST_BF16;

/* A failure of restride. what() is the message that rst_last_error() would give. */
class exception : public sycl::exception {
  public:
    exception(rst_status status, const std::string &message)
        : sycl::exception(sycl::make_error_code(code_for(status)), message), status_(status) {}

    rst_status status() const noexcept {
        return status_;
    }

  private:
    static sycl::errc code_for(rst_status status) {
        if (status == RST_ERROR_MEMORY)
            return sycl::errc::memory_allocation;
        if (status == RST_ERROR_UNSUPPORTED)
            return sycl::errc::feature_not_supported;
        return status <= RST_ERROR_LIMIT ? sycl::errc::invalid : sycl::errc::runtime;
    }

    rst_status status_;
};

/* Turns the result of any C call into an exception. */
inline void check(rst_status status) {
    if (status != RST_OK)
        throw exception(status, rst_last_error());
}

namespace detail {

constexpr sycl::backend level_zero = sycl::backend::ext_oneapi_level_zero;
constexpr sycl::backend opencl = sycl::backend::opencl;

template <auto release> struct releaser {
    template <typename T> void operator()(T *handle) const {
        release(handle);
    }
};
using context_handle = std::unique_ptr<rst_context, releaser<rst_context_release>>;
using queue_handle = std::unique_ptr<rst_queue, releaser<rst_queue_release>>;
using event_handle = std::unique_ptr<rst_event, releaser<rst_event_release>>;

/* Calls `borrow` with a loan that keeps `owner` alive until restride lets go of its handle. On
 * OpenCL, get_native adds a reference, which passes to restride. An event is lent only once its
 * command is with the driver. */
template <typename Owner, typename Borrow>
void lend(const Owner &owner, sycl::backend backend, Borrow borrow) {
    auto kept = std::make_unique<Owner>(owner);
    const rst_loan loan = {sizeof loan, backend == opencl ? RST_TRANSFER : RST_KEEP,
                           [](void *user) { delete static_cast<Owner *>(user); }, kept.get(), 1};
    check(borrow(&loan));
    (void)kept.release();
}

/* A SYCL context and device, adopted. */
struct binding {
    explicit binding(const sycl::queue &queue)
        : backend(queue.get_backend()), sycl_context(queue.get_context()),
          sycl_device(queue.get_device()) {
        const rst_native native = native_handles();
        rst_context *adopted = nullptr;
        lend(sycl_context, backend, [&](const rst_loan *loan) {
            return rst_context_adopt(&native, loan, &adopted, &device);
        });
        context.reset(adopted);
    }

    template <sycl::backend Backend> rst_native handles_of(const char *name) const {
        return {sizeof(rst_native),
                name,
                sycl::get_native<Backend>(sycl_device.get_platform()),
                sycl::get_native<Backend>(sycl_device),
                sycl::get_native<Backend>(sycl_context),
                nullptr};
    }

    rst_native native_handles() const {
        if (backend == level_zero)
            return handles_of<level_zero>("level_zero");
        if (backend == opencl)
            return handles_of<opencl>("opencl");
        std::ostringstream message;
        message << "restride runs on SYCL's level_zero and opencl backends, and this queue is on "
                << backend << ". Choose another device, such as with "
                << "ONEAPI_DEVICE_SELECTOR='level_zero:*;opencl:*'";
        throw exception(RST_ERROR_UNSUPPORTED, message.str());
    }

    event_handle from_sycl(const sycl::event &event) const {
        void *native = backend == opencl
                           ? static_cast<void *>(sycl::get_native<opencl>(event).at(0))
                           : sycl::get_native<level_zero>(event);
        rst_event *imported = nullptr;
        lend(event, backend, [&](const rst_loan *loan) {
            return rst_event_import(context.get(), native, loan, &imported);
        });
        return event_handle(imported);
    }

    /* On Level Zero the result is valid only as long as `event`. */
    sycl::event to_sycl(rst_event *event) const {
        void *native = nullptr;
        check(rst_event_get_native(event, &native));
        if (backend == opencl)
            return sycl::make_event<opencl>({static_cast<cl_event>(native)}, sycl_context);
        return sycl::make_event<level_zero>({static_cast<ze_event_handle_t>(native),
                                             sycl::ext::oneapi::level_zero::ownership::keep},
                                            sycl_context);
    }

    sycl::backend backend;
    sycl::context sycl_context;
    sycl::device sycl_device;
    context_handle context;
    rst_device *device = nullptr;
};

/* Queues of one SYCL context and device share a binding, and so their plans and kernels. */
inline std::shared_ptr<const binding> bind(const sycl::queue &queue) {
    static std::mutex lock;
    static std::list<std::weak_ptr<const binding>> bindings;
    const std::lock_guard<std::mutex> guard(lock);
    bindings.remove_if([](const auto &known) { return known.expired(); });
    for (const auto &known : bindings)
        if (auto found = known.lock(); found && found->sycl_context == queue.get_context() &&
                                       found->sycl_device == queue.get_device())
            return found;
    auto made = std::make_shared<const binding>(queue);
    bindings.push_back(made);
    return made;
}

inline bool is_complete(const sycl::event &event) {
    return event.get_info<sycl::info::event::command_execution_status>() ==
           sycl::info::event_command_status::complete;
}

/* DPC++ keeps back a command that follows an unfinished host task, and get_native on its event
 * crashes. Only the count of the driver's references tells the two apart. DPC++ means to drop that
 * query, and without it every unfinished event has to be taken for one that is kept back. */
inline bool is_with_the_driver([[maybe_unused]] const sycl::event &event) {
#if __LIBSYCL_MAJOR_VERSION <= 9 && !defined(__INTEL_PREVIEW_BREAKING_CHANGES)
    return event.get_info<sycl::info::event::reference_count>() > 0;
#else
    return false;
#endif
}

} // namespace detail

/* Runs on every restride::queue of the SYCL context and device that it was made for. Copies share
 * one plan, which may be dropped while it runs. */
class plan {
  public:
    plan() = default;

    /* For rst_plan_explain() and rst_plan_get_info(). */
    rst_plan *get() const noexcept {
        return handle_.get();
    }

  private:
    friend class queue;
    plan(std::shared_ptr<const detail::binding> binding, rst_plan *made)
        : binding_(std::move(binding)), handle_(made, rst_plan_release) {}

    std::shared_ptr<const detail::binding> binding_;
    std::shared_ptr<rst_plan> handle_;
};

/* The address of the element whose indices are all 0, and optionally its bounds: see rst_buffer. */
struct buffer : rst_buffer {
    buffer(const void *first, size_t owned_bytes = 0, const void *owned_from = nullptr)
        : rst_buffer{const_cast<void *>(first), owned_bytes, owned_from} {}
};

/* Puts plans on a SYCL queue. Copies share one queue, and any thread may use it. The last copy's
 * destructor waits for the plans, and hands a failure that wait_and_throw() has not thrown to the
 * SYCL queue's async_handler. */
class queue {
  public:
    explicit queue(const sycl::queue &sycl_queue) : state_(std::make_shared<state>(sycl_queue)) {}

    /* For C calls. Neither is retained. */
    rst_context *context() const noexcept {
        return state_->binding->context.get();
    }
    rst_device *device() const noexcept {
        return state_->binding->device;
    }

    plan make_plan(const std::vector<rst_output> &outputs,
                   const rst_plan_options *options = nullptr) const {
        rst_plan *made = nullptr;
        check(rst_plan_create(context(), device(), outputs.size(), outputs.data(), options, &made));
        return plan(state_->binding, made);
    }

    plan make_plan(rst_expr *expr, const rst_plan_options *options = nullptr) const {
        rst_output output = {};
        output.expr = expr;
        return make_plan(std::vector<rst_output>{output}, options);
    }

    plan make_plan(const expr &result, const rst_plan_options *options = nullptr) const {
        return make_plan(result.get(), options);
    }

    /* Runs a plan as one more command of the SYCL queue, after the events and, if that queue is in
     * order, after its earlier commands. The buffers are the graph's inputs, then the outputs. This
     * throws if the work is refused, and leaves what goes wrong later to wait_and_throw(). */
    sycl::event submit(const plan &work, const std::vector<buffer> &buffers,
                       const std::vector<sycl::event> &after = {}) const {
        if (work.binding_ != state_->binding)
            throw exception(RST_ERROR_VALUE, work.get()
                                                 ? "the plan is for another SYCL context or device"
                                                 : "the plan is empty");
        return state_->submit(work, {buffers.begin(), buffers.end()}, after);
    }

    /* Submits b = alpha * a.permute(axes) + beta * b, for dense arrays. `shape` is a's, and `flags`
     * are those of rst_axpby(). Where beta is 0, `b` is not read. Each call plans anew. */
    template <typename T>
    sycl::event axpby(std::common_type_t<T> alpha, const T *a, const std::vector<int64_t> &shape,
                      const std::vector<int> &axes, std::common_type_t<T> beta, T *b,
                      const std::vector<sycl::event> &after = {}, uint64_t flags = 0) const {
        if (flags & ~uint64_t{RST_AXPBY_CONJ})
            throw exception(RST_ERROR_VALUE, "axpby: unknown flags");
        const graph job;
        const expr moved = job.input<T>("a", shape).permute(axes);
        check(rst_expr_status(moved.get()));
        const int64_t *extents = rst_expr_shape(moved.get());
        const expr old = job.input<T>("b", {extents, extents + shape.size()});
        const expr scaled = job.constant<T>(alpha) * (flags ? conj(moved) : moved);
        rst_output output = {};
        output.expr = (beta == T(0) ? scaled : scaled + job.constant<T>(beta) * old).get();
        output.alias = old.get();
        return submit(make_plan(std::vector<rst_output>{output}), {a, b, b}, after);
    }

    /* Waits for the plans submitted so far, and throws the first failure since the last call, such
     * as an index outside its axis. The queue stays usable. */
    void wait_and_throw() const {
        if (std::exception_ptr failure = state_->finish())
            std::rethrow_exception(failure);
    }

  private:
    /* A plan on its way. `done` is empty if a host task runs it, which then sets `failure`. */
    struct flight {
        sycl::event joined;
        detail::event_handle done;
        std::exception_ptr failure;
    };

    /* Plans run on a queue of restride's own, tied to SYCL's by an event at each end. Appending to
     * SYCL's native queue would order nothing, since DPC++ may keep even an in-order queue's order
     * by events that only it knows. */
    class state {
      public:
        explicit state(const sycl::queue &sycl_queue)
            : binding(detail::bind(sycl_queue)), sycl_queue_(sycl_queue) {
            rst_queue_options options = {};
            options.size = sizeof options;
            options.flags = RST_QUEUE_OUT_OF_ORDER;
            rst_queue *made = nullptr;
            check(rst_queue_create(binding->context.get(), binding->device, &options, &made));
            own_.reset(made);
        }

        ~state() {
            try {
                if (std::exception_ptr failure = finish())
                    on_host({}, [failure] { std::rethrow_exception(failure); }).wait();
            } catch (...) {
                /* SYCL's queue has failed, so there is no way left to report anything. */
            }
        }

        sycl::event submit(const plan &work, const std::vector<rst_buffer> &buffers,
                           const std::vector<sycl::event> &after) {
            const std::lock_guard<std::mutex> guard(lock_);
            retire();
            flight *next = &flights_.emplace_back();
            const sycl::event ready = mark(after);
            const bool on_device = detail::is_with_the_driver(ready);
            if ((on_device || detail::is_complete(ready)) && are_usm(buffers)) {
                detail::event_handle before = on_device ? binding->from_sycl(ready) : nullptr;
                next->done = start(own_.get(), work, buffers, before.get());
                next->joined = mark({binding->to_sycl(next->done.get())});
            } else {
                next->joined = on_host(ready, [own = own_.get(), work, buffers, next] {
                    try {
                        check(rst_event_wait(start(own, work, buffers, nullptr).get()));
                    } catch (...) {
                        next->failure = std::current_exception();
                    }
                });
            }
            return next->joined;
        }

        std::exception_ptr finish() {
            std::unique_lock<std::mutex> guard(lock_);
            std::vector<sycl::event> events;
            for (const flight &each : flights_)
                events.push_back(each.joined);
            guard.unlock();
            sycl::event::wait(events);
            guard.lock();
            retire();
            return std::exchange(failure_, nullptr);
        }

        const std::shared_ptr<const detail::binding> binding;

      private:
        static detail::event_handle start(rst_queue *own, const plan &work,
                                          const std::vector<rst_buffer> &buffers,
                                          rst_event *before) {
            const rst_arguments arguments = {sizeof arguments, buffers.size(), buffers.data(),
                                             before ? 1U : 0U, &before};
            rst_event *done = nullptr;
            check(rst_submit(own, work.get(), &arguments, &done));
            return detail::event_handle(done);
        }

        /* A command that does nothing. A barrier would serialise an out-of-order queue, and an
         * empty command would not stand for the earlier work of one that is in order. */
        sycl::event mark(const std::vector<sycl::event> &after) {
            return sycl_queue_.submit([&](sycl::handler &handler) {
                handler.depends_on(after);
                if (sycl_queue_.is_in_order())
                    handler.ext_oneapi_barrier();
            });
        }

        template <typename Task> sycl::event on_host(const sycl::event &after, Task task) {
            return sycl_queue_.submit([&](sycl::handler &handler) {
                handler.depends_on(after);
                handler.host_task(std::move(task));
            });
        }

        /* Other memory is staged, and no native event stands for that until it is nearly done. */
        bool are_usm(const std::vector<rst_buffer> &buffers) const {
            return std::all_of(buffers.begin(), buffers.end(), [&](const rst_buffer &each) {
                return !each.data || sycl::get_pointer_type(each.data, binding->sycl_context) !=
                                         sycl::usm::alloc::unknown;
            });
        }

        /* Releasing `done` lets its native event be reused, so SYCL must have got past it. */
        void retire() {
            for (; !flights_.empty() && detail::is_complete(flights_.front().joined);
                 flights_.pop_front()) {
                flight &oldest = flights_.front();
                if (rst_status status = oldest.done ? rst_event_wait(oldest.done.get()) : RST_OK)
                    oldest.failure = std::make_exception_ptr(exception(status, rst_last_error()));
                failure_ = failure_ ? failure_ : oldest.failure;
            }
        }

        sycl::queue sycl_queue_;
        detail::queue_handle own_;
        std::mutex
            lock_; /* of the rest, and keeps a submit's two marks in one order with others' */
        std::list<flight> flights_;
        std::exception_ptr failure_;
    };

    std::shared_ptr<state> state_;
};

} // namespace restride

#endif
