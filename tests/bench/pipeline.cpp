/* Four threads make batches of words, and four others count them. */
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

using Batch = std::vector<std::string>;
constexpr int BATCHES = 700;

struct Queue {
    std::mutex mutex;
    std::condition_variable has_room, has_batch;
    std::deque<Batch> batches;
};

static void produce(Queue &queue)
{
    for (int round = 0; round < BATCHES; round++) {
        Batch batch;
        batch.reserve(200);
        for (int i = 0; i < 200; i++)
            batch.push_back("a word too long to be inline " + std::to_string(i * round % 1009));
        std::unique_lock lock(queue.mutex);
        queue.has_room.wait(lock, [&] { return queue.batches.size() < 64; });
        queue.batches.push_back(std::move(batch));
        queue.has_batch.notify_one();
    }
}

static Batch take(Queue &queue)
{
    std::unique_lock lock(queue.mutex);
    queue.has_batch.wait(lock, [&] { return !queue.batches.empty(); });
    Batch batch = std::move(queue.batches.front());
    queue.batches.pop_front();
    queue.has_room.notify_one();
    return batch;
}

static void consume(Queue &queue)
{
    for (int round = 0; round < BATCHES; round++) {
        std::map<std::string, int> counts;
        for (const std::string &word : take(queue))
            counts[word]++;
    }
}

int main()
{
    Queue queue;
    std::vector<std::thread> threads;
    threads.reserve(8);
    for (int i = 0; i < 8; i++)
        threads.emplace_back(i % 2 ? produce : consume, std::ref(queue));
    for (std::thread &thread : threads)
        thread.join();
}
