"""Whole processes on one thread and on two."""

from tests.benchmarks import inputs
from tests.benchmarks.timing import heads, row, shell, timed, verdict

HEADS = heads("Work", "One thread s", "Two threads s", "Ratio", "Target")


def measure(work, command):
    name, _, arguments = command.partition(" ")
    one, two = (
        timed(lambda count=count: shell(f"spkv {name} --threads {count} {arguments}"), 2)[0] for count in (1, 2)
    )
    row(work, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x", verdict(1.7, one / two >= 1.7))


def extraction():
    inputs.save_audio("audio", 360, 300)
    measure("extract, LFCC, 30 h", "extract audio out.h5")
    measure("extract, warped MFCC, 30 h", "extract --preset mfcc audio out.h5")


def short_recordings():
    for count, seconds in (3000, 30), (10_000, 2), (10_000, 8):
        inputs.save_audio(f"audio{seconds}", count, seconds)
        measure(f"extract, {count:,} files of {seconds} s", f"extract audio{seconds} short.h5")
    inputs.save_model("ubm.h5", "ubm", inputs.ubm(512))
    inputs.save_features("short.h5", inputs.recordings(5000, 600))
    measure("adapt, 5,000 x 600 frames", "adapt ubm.h5 short.h5 adapted.h5")
    inputs.save_features("few.h5", inputs.recordings(50, 600))
    shell("spkv adapt ubm.h5 few.h5 gmms.h5")
    measure("score, 50 GMMs x the same", "score gmms.h5 short.h5 scores")


def models():
    inputs.save_features("feats.h5", inputs.recordings(1500, 6000))
    inputs.save_features("few.h5", inputs.recordings(200, 6000))
    inputs.save_model("ubm.h5", "ubm", inputs.ubm(512))
    measure("train-ubm, 8 steps on 1M frames", "train-ubm --init ubm.h5 --iterations 8 feats.h5 trained.h5")
    measure("adapt, 1,500 x 6,000 frames", "adapt ubm.h5 feats.h5 adapted.h5")
    shell("spkv icd --size 2000 --sample 10000 few.h5 dictionary.h5; spkv adapt ubm.h5 few.h5 gmms.h5")
    for kind, options in ("supervector", "--ubm ubm.h5"), ("glds", ""), ("fsns", "--dictionary dictionary.h5"):
        shell(f"spkv train-expansion {kind} {options} --sample 20000 few.h5 expansion.h5")
        measure(f"expand, {kind}, the same", "expand expansion.h5 feats.h5 vectors.h5")
    measure("score, 200 GMMs x 200 tests", "score gmms.h5 few.h5 scores")


WORKLOADS = [extraction, models, short_recordings]
