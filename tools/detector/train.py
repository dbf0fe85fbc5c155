"""Train the speech detector, and write spkv/features/detector.npz. It needs PyTorch, which spkv itself does not.

python -m tools.detector.train SOUNDFONTS FIELD CORPUS...

SOUNDFONTS holds FluidR3_GM.sf2 and FluidR3_GS.sf2. FIELD holds clips of ESC-10, of which fold 1 is used.
Each CORPUS holds world/ and cohort/ data directories.
"""

import multiprocessing
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from spkv.features import detector
from spkv.io.audio import decode
from spkv.io.sources import read_data
from tools.detector.scenes import OTHER, SPEECH, STEPS, Stock, scene
from tools.detector.sounds import RATE, read_soundfont

SCENES, EPOCHS, BATCH = 19_000, 20, 32
GENERATED = 16_000  # scenes with no field recordings, which are too few to fill more
HIDDEN, WIDTH = 40, 32
FALSE_SPEECH_COST = 1.5


class Network(nn.Module):
    """`detector.speech_odds`, with batch normalisation that `exported` folds into the weights."""

    def __init__(self):
        super().__init__()
        sizes = [(detector.CUES, HIDDEN), (2 * HIDDEN, WIDTH)] + [(3 * WIDTH, WIDTH)] * len(detector.DILATIONS)
        self.layers = nn.ModuleList(nn.Linear(*size, bias=False) for size in sizes)
        self.norms = nn.ModuleList(nn.BatchNorm1d(size[1]) for size in sizes)
        self.output = nn.Linear(WIDTH, 1)

    def layer(self, number, values):
        values = self.layers[number](values)
        return self.norms[number](values.flatten(0, 1)).view_as(values).relu()

    def forward(self, cues, present):
        state = self.layer(1, self.layer(0, cues).reshape(len(cues), STEPS, -1)) * present
        for number, dilation in enumerate(detector.DILATIONS, 2):
            padded = nn.functional.pad(state, (0, 0, dilation, dilation))
            taps = torch.cat([padded[:, :STEPS], state, padded[:, -STEPS:]], dim=2)
            state = state + self.layer(number, taps) * present
        return self.output(state)[:, :, 0]

    @torch.no_grad()
    def exported(self):
        scales = [norm.weight / (norm.running_var + norm.eps).sqrt() for norm in self.norms]
        matrices = [layer.weight.T * scale for layer, scale in zip(self.layers, scales)]
        biases = [norm.bias - norm.running_mean * scale for norm, scale in zip(self.norms, scales)]
        arrays = {
            "window": matrices[0],
            "window_bias": biases[0],
            "pair": matrices[1],
            "pair_bias": biases[1],
            "context": torch.stack(matrices[2:]).reshape(-1, 3, WIDTH, WIDTH),
            "context_bias": torch.stack(biases[2:]),
            "output": self.output.weight[0],
            "output_bias": self.output.bias,
        }
        return {name: np.ascontiguousarray(array.detach().numpy()) for name, array in arrays.items()}


def read_stock(soundfonts, field, *corpora):
    listed = [read_data(corpus / "world") + read_data(corpus / "cohort") for corpus in corpora]
    speech = [[decode(recording.source, RATE).cut(recording) for recording in own] for own in listed]
    instruments, effects = (read_soundfont(soundfonts / f"FluidR3_{name}.sf2") for name in ("GM", "GS"))
    clips = [decode(recording.source, RATE).cut(recording) for recording in read_data(field) if "-1-" in recording.id]
    return Stock(speech, instruments, effects, clips)


def numbered_scene(number):
    return scene(replace(stock, field=[]) if number < GENERATED else stock, np.random.default_rng(number))


def train(cues, labels, lengths):
    torch.manual_seed(0)
    network = Network()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=EPOCHS * -(-len(cues) // BATCH))
    for epoch in range(EPOCHS):
        losses = []
        for batch in torch.randperm(len(cues)).split(BATCH):
            odds = network(cues[batch].float(), (torch.arange(STEPS) < lengths[batch, None])[:, :, None])
            speech, other = labels[batch] == SPEECH, labels[batch] == OTHER
            loss = nn.functional.binary_cross_entropy_with_logits(
                odds, speech.float(), speech + FALSE_SPEECH_COST * other
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.4f}", flush=True)
    return network


if __name__ == "__main__":
    stock = read_stock(*map(Path, sys.argv[1:]))
    with multiprocessing.get_context("fork").Pool() as pool:
        columns = [torch.from_numpy(np.array(own)) for own in zip(*pool.map(numbered_scene, range(SCENES), 50))]
    np.savez(detector.WEIGHTS, **train(*columns).exported())
