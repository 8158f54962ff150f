import asyncio
import threading

from capscout.files.threads import checkpoint, run_blocking


async def test_jobs_that_wait_for_one_another_all_get_to_run():
    everyone = threading.Barrier(10)
    places = await asyncio.gather(*(run_blocking(everyone.wait, 100) for _ in range(10)))
    assert sorted(places) == list(range(10))


async def test_endless_jobs_let_another_run_and_stop_when_cancelled():
    def endless():
        try:
            begun.release()
            while True:
                checkpoint()
        finally:
            stopped.release()

    begun, stopped = threading.Semaphore(0), threading.Semaphore(0)
    tasks = [asyncio.create_task(run_blocking(endless)) for _ in range(3)]
    assert all([await run_blocking(begun.acquire, timeout=100) for _ in tasks])
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert all(stopped.acquire(timeout=100) for _ in tasks)
