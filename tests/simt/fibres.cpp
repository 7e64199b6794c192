#include "scheduler.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <sys/mman.h>
#include <ucontext.h>
#include <vector>

/* Present under AddressSanitizer, which must be told which stack is in use. */
extern "C" __attribute__((weak)) void __sanitizer_start_switch_fiber(void **, const void *, size_t);
extern "C" __attribute__((weak)) void __sanitizer_finish_switch_fiber(void *, const void **,
                                                                      size_t *);

__thread dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace simt {
namespace {

constexpr unsigned WARP = 32;
constexpr size_t STACK_BYTES = 128 << 10;

struct Fibre {
    void *resume_at[5];
    const void *stack;
    size_t stack_bytes;
    void *sanitizer_state;
};

struct Warp {
    uint64_t words[2][WARP]; /* in turn, since a fast lane offers while a slow one still reads */
    unsigned turn;
    unsigned arrived;
};

struct Scheduler {
    Fibre host{};
    Fibre fibres[MAX_THREADS]{};
    Warp warps[MAX_THREADS / WARP]{};
    std::vector<unsigned> ready;
    bool warp_by_warp = false;
    unsigned created = 0;
    unsigned at_barrier = 0;
    unsigned at_grid_barrier = 0; /* some of those */
    unsigned alive = 0;
    void (*kernel)(void *) = nullptr;
    void *arguments = nullptr;
    void *shared = nullptr;
    std::minstd_rand random;

    ~Scheduler() {
        for (Fibre &fibre : fibres)
            if (fibre.stack)
                munmap(const_cast<void *>(fibre.stack), STACK_BYTES);
    }
};

thread_local std::unique_ptr<Scheduler> owner;
__thread Scheduler *scheduler;

/* The builtins save only what the compiler needs, where swapcontext would make a system call. */
__attribute__((noinline, noreturn)) void jump(Fibre &to) {
    __builtin_longjmp(to.resume_at, 1);
}

__attribute__((noinline)) void switch_fibres(Fibre &from, Fibre &to, const ucontext_t *first_time) {
    if (__builtin_setjmp(from.resume_at) == 0) {
        if (__sanitizer_start_switch_fiber)
            __sanitizer_start_switch_fiber(&from.sanitizer_state, to.stack, to.stack_bytes);
        if (first_time)
            setcontext(first_time);
        jump(to);
    }
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(from.sanitizer_state, nullptr, nullptr);
}

/* The next fibre that is ready, or else the host. */
Fibre &pick_successor() {
    Scheduler &state = *scheduler;
    std::vector<unsigned> &ready = state.ready;
    if (ready.empty())
        return state.host;
    if (!state.warp_by_warp)
        std::swap(ready[state.random() % ready.size()], ready.back());
    threadIdx = {ready.back(), 0, 0};
    ready.pop_back();
    return state.fibres[threadIdx.x];
}

void hand_over(Fibre &from) {
    Fibre &to = pick_successor();
    if (&to != &from)
        switch_fibres(from, to, nullptr);
}

void suspend() {
    hand_over(scheduler->fibres[threadIdx.x]);
}

/* A fibre lives as long as its thread, and plays the same CUDA thread in block after block. */
void serve() {
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(nullptr, &scheduler->host.stack,
                                        &scheduler->host.stack_bytes);
    while (true) {
        suspend();
        scheduler->kernel(scheduler->arguments);
        scheduler->alive--;
    }
}

/* None is ready yet, so the new fibre comes straight back. */
void create_fibre(unsigned thread) {
    threadIdx = {thread, 0, 0};
    Fibre &fibre = scheduler->fibres[thread];
    ucontext_t start;
    getcontext(&start);
    fibre.stack = start.uc_stack.ss_sp = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    fibre.stack_bytes = start.uc_stack.ss_size = STACK_BYTES;
    if (fibre.stack == MAP_FAILED)
        fail("there is no memory for a stack");
    makecontext(&start, serve, 0);
    switch_fibres(scheduler->host, fibre, &start);
}

/* From one barrier to the next, either the fibres take turns at random or each warp runs to the end
 * before another starts. Chance alone would hardly ever put a warp several exchanges ahead. */
void run_to_barrier() {
    Scheduler &state = *scheduler;
    state.warp_by_warp = state.random() % 2;
    unsigned flipped = state.random() % MAX_THREADS;
    for (unsigned place = 0; place < MAX_THREADS; place++)
        if ((place ^ flipped) < blockDim.x)
            state.ready.push_back(place ^ flipped);
    hand_over(state.host);
}

Scheduler &own_scheduler() {
    if (!owner) {
        owner = std::make_unique<Scheduler>();
        scheduler = owner.get();
        const char *seed = getenv("KINHOP_FIBRE_SEED");
        scheduler->random.seed(seed ? strtoul(seed, nullptr, 10) : 1);
    }
    return *scheduler;
}

} // namespace

void fail(const char *cause) {
    fprintf(stderr, "In block %u of a kernel, %s.\n", blockIdx.x, cause);
    abort();
}

std::minstd_rand &random_source() {
    return own_scheduler().random;
}

void run_block(const Launch &launch, unsigned block, const std::function<void()> &meet) {
    Scheduler &state = own_scheduler();
    if (launch.threads == 0 || launch.threads > MAX_THREADS || launch.threads % WARP != 0)
        fail("the threads are not 1 to 32 whole warps");
    while (state.created < launch.threads)
        create_fibre(state.created++);
    gridDim = {launch.blocks, 1, 1};
    blockDim = {launch.threads, 1, 1};
    blockIdx = {block, 0, 0};
    state.kernel = launch.kernel;
    state.arguments = launch.arguments;
    state.shared = operator new(launch.shared_bytes);
    memset(state.shared, 0xff, launch.shared_bytes); /* a NaN, or an index out of range */

    state.alive = blockDim.x;
    while (state.alive > 0) {
        state.at_barrier = state.at_grid_barrier = 0;
        run_to_barrier();
        if (state.at_barrier != state.alive)
            fail("some lanes of a warp wait for others that never come");
        for (unsigned waiting : {state.at_barrier, state.at_grid_barrier})
            if (waiting != 0 && waiting != blockDim.x)
                fail("only some of the threads reach a barrier");
        if (state.at_grid_barrier != 0)
            meet();
    }
    operator delete(state.shared);
}

void run_grid(const Launch &launch) {
    std::vector<unsigned> order(launch.blocks);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_source());
    for (unsigned block : order)
        run_block(launch, block, [] { fail("a grid that is not resident waits for itself"); });
}

void *shared_memory() {
    return scheduler->shared;
}

void sync_block() {
    scheduler->at_barrier++;
    suspend();
}

void sync_grid() {
    scheduler->at_grid_barrier++;
    sync_block();
}

void give_way() {
    std::vector<unsigned> &ready = scheduler->ready;
    if (scheduler->random() % 2)
        return;
    ready.push_back(threadIdx.x);
    std::swap(ready[ready.size() - 1 - scheduler->random() % std::min<size_t>(ready.size(), WARP)],
              ready.back());
    suspend();
}

const uint64_t *exchange(unsigned lanes, uint64_t word) {
    if (lanes != ~0U)
        fail("an exchange leaves out some lanes, which the fibres do not model");
    unsigned lane = threadIdx.x % WARP;
    Warp &warp = scheduler->warps[threadIdx.x / WARP];
    uint64_t *words = warp.words[warp.turn];
    words[lane] = word;
    if (++warp.arrived == WARP) {
        warp.arrived = 0;
        warp.turn ^= 1;
        for (unsigned other = 0; other < WARP; other++)
            scheduler->ready.push_back(threadIdx.x - lane + other);
    }
    suspend();
    return words;
}

} // namespace simt
