"""Decoding audio. Errors give the cause alone: the caller knows the recording."""

import io
import os
import re
import signal
import subprocess
from dataclasses import dataclass

import numpy as np
import soundfile

from spkv.errors import DataError, require_memory
from spkv.io import sphere
from spkv.io.sources import MAX_OVERSHOOT, UNREADABLE_SUFFIXES, Recording, Source
from spkv.protocols import Array

MAX_HOURS = 12
CUT_OFF = 128 + signal.SIGPIPE
BLOCK = 2**24  # values decoded at a time
UNKNOWN_LENGTH = 2**62  # libsndfile reports the largest integer for a stream of unknown length


@dataclass(frozen=True)
class Audio:
    samples: Array  # (time, channels) float32
    rate: int
    stored_rate: int  # before any resampling

    def cut(self, recording: Recording, default_channel: int | None = None) -> Array:
        """The recording's samples, on one channel."""
        channels, seconds = self.samples.shape[1], len(self.samples) / self.rate
        channel = None if recording.mono_serves and channels == 1 else recording.channel
        if channel is None and channels > 1:
            if default_channel is None and not (self.samples == self.samples[:, :1]).all():
                raise DataError(
                    f"{channels} different channels and none chosen: pass --channel 1 or 2, "
                    "or give each recording's channel in `segments`"
                )
            channel = default_channel
        if (channel or 0) >= channels:
            raise DataError(f"channel {(channel or 0) + 1} (counting from 1) is asked for, and it has {channels}")
        end = seconds if recording.end is None else recording.end
        if (end >= seconds + MAX_OVERSHOOT and not recording.end_is_limit) or recording.start >= seconds:
            raise DataError(f"the segment {recording.start:g}-{end:g} s passes the end of the audio at {seconds:g} s")
        return self.samples[round(recording.start * self.rate) : round(min(end, seconds) * self.rate), channel or 0]


def require_band(rate: int, highest_hz: float) -> None:
    if rate < 2 * highest_hz:
        raise DataError(f"its rate of {rate} Hz is too low for a band up to {highest_hz:g} Hz")


def decode(source: Source, rate: int | None = None, highest_hz: float = 0, allow_pipes: bool = False) -> Audio:
    """The source at `rate` (its own by default); refused if it cannot hold frequencies up to `highest_hz`."""
    try:
        stream, expected = _stream(source, allow_pipes)
        with soundfile.SoundFile(stream) as file:
            require_band(file.samplerate, highest_hz)
            return _read(file, rate or file.samplerate, expected)
    except soundfile.LibsndfileError as error:
        raise DataError(f"not readable as audio: {error.error_string}") from error
    except OSError as error:
        raise DataError(error.strerror or str(error)) from error


def _stream(source: Source, allow_pipes: bool) -> tuple[bytes | io.BytesIO, int | None]:
    """What libsndfile should open, and the number of samples if a SPHERE header gives it."""
    if source.command:
        if not allow_pipes:
            raise DataError("this entry runs a command; pass --allow-pipes if you trust the list")
        return _run_pipeline(source.command), None
    if os.path.getsize(source.path) == 0:
        raise DataError("the file is empty")
    if (suffix := os.path.splitext(source.path)[1].lower()) in UNREADABLE_SUFFIXES:
        raise DataError(f"{suffix} audio cannot be decoded; convert it to WAV or FLAC, with ffmpeg for example")
    if suffix == ".raw":  # soundfile goes by this name, whatever the file holds
        raise DataError("headerless audio does not give its rate or coding; convert it to WAV, with sox for example")
    if (header := sphere.read_header(source.path)) is None:
        return os.fsencode(source.path), None
    if sphere.is_shortened(header):
        return _output(_run(sphere.shorten_command(source.path))), None
    return os.fsencode(source.path), sphere.sample_count(source.path, header)


def _run(command: list[str]) -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)


def _run_pipeline(command: str) -> io.BytesIO:
    """Any command that fails is a fault, unless it only found that the next one had read enough."""
    done = _run(["bash", "-o", "pipefail", "-c", command + '\nprintf "\\nstatuses: %s\\n" "${PIPESTATUS[*]}" >&2'])
    if found := re.search(rb"\nstatuses: ([\d ]+)\n\Z", done.stderr):
        done.stderr, statuses = done.stderr[: found.start()], list(map(int, found[1].split()))
        failed = [i for i, status in enumerate(statuses) if status and (status != CUT_OFF or i == len(statuses) - 1)]
        complaints = len(re.findall(rb"(?im)^.*broken pipe", done.stderr))  # from programs that catch the signal
        if statuses[-1] or len(failed) > complaints:
            done.returncode = statuses[failed[-1]]
    return _output(done)


def _output(done: "subprocess.CompletedProcess[bytes]") -> io.BytesIO:
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip()[-500:]
        raise DataError(f"the command ended with status {done.returncode}: {message}")
    wav = bytearray(done.stdout)
    # A program that writes to a pipe cannot go back to fill in the length: mark it as unknown.
    if wav.startswith(b"RIFF") and (data := wav.find(b"data", 12, 4096)) > 0 and not any(wav[data + 4 : data + 8]):
        wav[4:8] = wav[data + 4 : data + 8] = b"\xff\xff\xff\x7f"
    return io.BytesIO(wav)


def _read(file: soundfile.SoundFile, rate: int, expected: int | None) -> Audio:
    # libsndfile shortens a truncated WAV to what is there, and says so only in its log.
    sizes = re.search(r"^ *(?:data|SSND) : (\d+) \(should be (\d+)\)", file.extra_info, re.MULTILINE)
    if sizes and int(sizes[2]) + 1 < int(sizes[1]) < 0x7FFF0000:  # larger values stand for an unknown length
        raise DataError(f"truncated: the header declares {int(sizes[1]):,} bytes of samples, not {int(sizes[2]):,}")
    limit = MAX_HOURS * 3600 * file.samplerate
    declared = file.frames if expected is None else expected
    too_long = DataError(f"longer than the limit of {MAX_HOURS} hours, or its header says so; split the file")
    if limit < declared < UNKNOWN_LENGTH:
        raise too_long
    if declared < UNKNOWN_LENGTH:
        require_memory(8 * declared * file.channels * rate / file.samplerate, "decoding it", "split the file")
    resampler = None
    if rate != file.samplerate:
        import soxr

        resampler = soxr.ResampleStream(file.samplerate, rate, file.channels)
    blocks, count = [], 0
    while count < declared:
        wanted = min(BLOCK // file.channels, declared - count)
        if file.subtype == "PCM_16":  # NumPy converts four times faster than libsndfile
            block = file.read(wanted, "int16", always_2d=True).astype(np.float32)
            block *= 2**-15
        else:
            block = file.read(wanted, "float32", always_2d=True)
        if not len(block):
            break
        if (count := count + len(block)) > limit:
            raise too_long
        blocks.append(resampler.resample_chunk(block) if resampler else block)
    if count == 0:
        raise DataError("the file holds no samples")
    if count < declared < UNKNOWN_LENGTH and file.format != "MP3":  # an MP3's length is an estimate
        raise DataError(f"truncated: the header declares {declared:,} samples, not {count:,}")
    if resampler:
        blocks.append(resampler.resample_chunk(np.empty((0, file.channels), np.float32), last=True))
    return Audio(blocks[0] if len(blocks) == 1 else np.concatenate(blocks), rate, file.samplerate)
