"""Starts a Celery worker, and gives it more countdown tasks than its prefetch. A plain task behind them must still run."""
import os
import subprocess
import sys

from celery import Celery

app = Celery("countdown", broker=os.environ["AMQP_URL"], backend="rpc://")
app.conf.worker_prefetch_multiplier = 2


@app.task(name="double")
def double(n):
    return 2 * n


if __name__ == "__main__":
    command = [sys.executable, "-B", "-m", "celery", "-A", "countdown", "worker", "--pool", "solo", "--concurrency", "1", "--without-mingle"]
    worker = subprocess.Popen(command, cwd=os.path.dirname(os.path.abspath(__file__)))
    try:
        for n in range(6):
            double.apply_async((n,), countdown=600)
        soon = [double.apply_async((n,), countdown=1) for n in range(6)]
        print("answers", double.delay(21).get(timeout=45), [each.get(timeout=45) for each in soon])
    finally:
        worker.kill()
