"""Trains with two data loaders, and saves a checkpoint at SIGTERM. With TORCH set, it is PyTorch."""
import os
import signal
import sys
import time

signals = 0

if os.environ.get("TORCH"):
    import torch

    model = torch.nn.Linear(8, 1)
    data = torch.utils.data.TensorDataset(torch.randn(100_000, 8))
    batches = iter(torch.utils.data.DataLoader(data, num_workers=2))

    def step():
        model(next(batches)[0]).sum().backward()

    def write(path):
        torch.save(model.state_dict(), path)

else:
    # As in PyTorch, a loader handles SIGTERM by dying, and the trainer raises an error when one dies.
    def loader_died(*_):
        if os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG):
            raise RuntimeError("DataLoader worker is killed by signal")

    trainer = os.getpid()
    for _ in range(2):
        if os.fork() == 0:
            signal.signal(signal.SIGTERM, lambda *_: os._exit(1))
            while os.getppid() == trainer:
                time.sleep(0.02)
            os._exit(0)
    signal.signal(signal.SIGCHLD, loader_died)

    def step():
        pass

    def write(path):
        with open(path, "w") as file:
            file.write("weights")


def save(*_):
    global signals
    signals += 1
    time.sleep(0.3)
    print("saving", flush=True)
    write("checkpoint.part")
    os.rename("checkpoint.part", f"checkpoint-{signals}")
    sys.exit(0)


signal.signal(signal.SIGTERM, save)
step()
open("training", "w").close()
while True:
    step()
    time.sleep(0.01)
