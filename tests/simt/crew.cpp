/* Runs a grid whose blocks wait for each other. A kernel's shared variables are thread-local, so
 * each block needs a thread; but only one runs at a time, from one barrier over the grid to the
 * next, in a shuffled order. */
#include "scheduler.h"

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <numeric>
#include <thread>
#include <vector>

namespace simt {
namespace {

constexpr unsigned HOST = ~0U;

/* The threads stay from launch to launch, since each keeps its fibres' stacks. */
class Crew {
  public:
    ~Crew() {
        launch = nullptr;
        for (unsigned block = 0; block < threads.size(); block++) {
            hand_over(HOST, block);
            threads[block].join();
        }
    }

    void run(const Launch &next) {
        launch = &next;
        for (unsigned block = threads.size(); block < next.blocks; block++)
            threads.emplace_back([this, block] { serve(block); });
        std::vector<unsigned> order(next.blocks);
        std::iota(order.begin(), order.end(), 0);
        for (finished = 0; finished == 0;) {
            std::shuffle(order.begin(), order.end(), random_source());
            for (unsigned block : order)
                hand_over(HOST, block);
        }
        if (finished != next.blocks)
            fail("only some of the blocks reach a barrier over the grid");
    }

  private:
    void give_turn(unsigned to) {
        std::lock_guard<std::mutex> guard(lock);
        turn = to;
        changed.notify_all();
    }

    void await_turn(unsigned self) {
        std::unique_lock<std::mutex> guard(lock);
        changed.wait(guard, [&] { return turn == self; });
    }

    void hand_over(unsigned self, unsigned to) {
        give_turn(to);
        await_turn(self);
    }

    void serve(unsigned block) {
        for (await_turn(block); launch; hand_over(block, HOST)) {
            run_block(*launch, block, [&] { hand_over(block, HOST); });
            finished++;
        }
        give_turn(HOST);
    }

    std::vector<std::thread> threads;
    std::mutex lock;
    std::condition_variable changed;
    unsigned turn = HOST;
    const Launch *launch = nullptr; /* null sends the threads home */
    unsigned finished = 0;
};

} // namespace

void run_resident_grid(const Launch &launch) {
    thread_local Crew crew;
    crew.run(launch);
}

} // namespace simt
