import os
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from spkv import api
from spkv.errors import DataError
from spkv.flow import extraction
from spkv.io import audio
from spkv.io.archive import Archive
from spkv.io.audio import decode
from spkv.io.sources import Source
from tests.helpers import refusal, sphere_bytes, spkv, voice, write, write_audio

MU_LAW = {"sample_n_bytes": 1, "channel_count": 1, "sample_rate": 8000, "sample_coding": "ulaw"}


def extracted(*arguments):
    spkv("extract", *arguments, "out.h5")
    return dict(api.read_archive("out.h5"))


@pytest.mark.parametrize("name", ["lhotse/stereo", "sphinxbase/chan3"])
def test_real_sphere_files_decode_to_their_wav(name, shared):
    expected, rate = soundfile.read(shared / f"sphere/{name}.wav", dtype="float32", always_2d=True)
    found = decode(Source(str(shared / f"sphere/{name}.sph")))
    assert found.rate == rate and np.array_equal(found.samples, expected)


@pytest.mark.parametrize(
    ("name", "rate", "subtype"),
    [
        ("a.wav", 16000, "PCM_24"),
        ("a.wav", 44100, "FLOAT"),
        ("a.wav", 8000, "GSM610"),
        ("a.flac", 48000, "PCM_16"),
        ("a.ogg", 22050, "VORBIS"),
        ("a.mp3", 44100, "MPEG_LAYER_III"),
        ("a.nist", 11025, "ULAW"),
    ],
)
def test_formats_and_rates(name, rate, subtype, monkeypatch):
    if subtype != "MPEG_LAYER_III":
        monkeypatch.setattr(audio, "BLOCK", 5000)
    original = voice()
    write_audio(name, soxr.resample(original, 8000, rate), rate, subtype=subtype)
    samples = decode(Source(name), 8000).samples[:, 0]
    assert abs(len(samples) - len(original)) < 700
    assert np.corrcoef(samples[:15000], original[:15000])[0, 1] > 0.9


def test_every_unusable_recording_is_listed_and_can_be_skipped():
    write_audio("d/good.wav")
    write("d/empty.wav", "")
    write("d/text.wav", "hello")
    write("d/phone.m4a", "ftyp")
    write_audio("d/short.wav", voice()[:50])
    write_audio("d/silent.wav", np.zeros(8000))
    write_audio("d/hum.wav", 0.3 * np.sin(np.arange(8000)))
    write_audio("d/slow.wav", rate=4000)
    write_audio("d/stereo.wav", np.column_stack([voice(), voice(seed=1)]))
    write("d/cut.wav", Path("d/good.wav").read_bytes()[:9000])
    write("d/cut-flac.flac", write_audio("whole.flac").read_bytes()[:9000])
    write("d/uncoded.sph", sphere_bytes(bytes(800), sample_count=800, sample_n_bytes=1, sample_rate=8000))
    write("d/lying.sph", sphere_bytes(bytes(800), sample_count=10**12, **MU_LAW))
    write(
        "d/shorten.sph", sphere_bytes(b"", sample_count=8, **MU_LAW | {"sample_coding": "ulaw,embedded-shorten-v2.00"})
    )
    causes = {
        "empty": "the file is empty",
        "text": "not readable as audio",
        "phone": "convert it to WAV",
        "short": "shorter than one window",
        "silent": "digital silence",
        "hum": "after speech detection",
        "slow": "4000 Hz is too low",
        "stereo": "pass --channel",
        "cut": "truncated",
        "cut-flac": "",
        "uncoded": "without sample_coding",
        "lying": "truncated",
        "shorten": "sph2pipe",
    }
    message = refusal("extract d out.h5")
    assert "13 of 14 recordings are unusable" in message and not list(Path().glob("*out.h5*"))
    assert list(extracted("--skip-bad d")) == ["good"]
    for text in message.partition("\n")[2], Path("out.h5.skipped").read_text():
        lines = dict(line.split(maxsplit=1) for line in text.splitlines())
        assert {name: cause for name, cause in causes.items() if cause in lines[name]} == causes
    extracted("d/good.wav")
    assert not Path("out.h5.skipped").exists()


def test_a_header_that_claims_too_many_hours():
    data = bytearray(write_audio("a.flac").read_bytes())
    data[21] |= 0x0F  # the top bits of STREAMINFO's sample count
    assert "longer than the limit of 12 hours" in refusal("extract", write("a.flac", bytes(data)), "out.h5")


def test_sides_and_segments_decode_each_file_once(monkeypatch):
    sides = voice(4), voice(4, seed=1)
    write_audio("call.sph", np.column_stack(sides), format="NIST", subtype="PCM_16")
    write_audio("b.wav", soundfile.read("call.sph", dtype="int16")[0][8000:, 1])
    expected = extracted("b.wav")["b"]
    write("d/wav.scp", "call call.sph\n")
    write("d/segments", "first call 0 2 0\nsecond call 1 -1 1\nover call 1 4.3 1\n")
    calls = []
    monkeypatch.setattr(extraction, "decode", lambda *arguments: calls.append(1) or decode(*arguments))
    found = extracted("d")
    assert len(calls) == 1 and np.array_equal(found["second"], expected) and np.array_equal(found["over"], expected)
    write("d/wav.scp", "call sph2pipe -f wav -p -c 2 call.sph |\n")
    write("d/segments", "second call 1 -1\n")
    assert np.array_equal(extracted("d")["second"], expected)
    write("d/segments", "late call 1 4.6\n")
    assert "passes the end of the audio" in refusal("extract d out.h5")
    assert not np.array_equal(extracted("--channel 1 call.sph")["call"], extracted("--channel 2 call.sph")["call"])


def test_also_gives_what_separate_calls_give_from_one_decoding(monkeypatch):
    for seed in range(3):
        write_audio(f"d/{seed}.wav", voice(seed=seed))
    calls = []
    monkeypatch.setattr(extraction, "decode", lambda *arguments: calls.append(1) or decode(*arguments))
    settings = {"mel.h5": "--preset mfcc", "copies.h5": "--augment 1", "wide.h5": "--rate 16000 --no-vad"}
    spkv("extract", *(f"--also '{options}' {name}" for name, options in settings.items()), "d main.h5")
    assert len(calls) == 3 * 3  # the other rate and the copies have their own samples
    for name, options in (settings | {"main.h5": ""}).items():
        np.testing.assert_equal(dict(api.read_archive(name)), extracted(options, "d"))
        assert Archive(Path(name)).header.fingerprint == Archive(Path("out.h5")).header.fingerprint


def test_each_output_of_also_is_resumed_on_its_own():
    write_audio("a.wav")
    spkv("extract --resume --preset mfcc a.wav mel.h5")
    said = spkv("extract --resume --also '--preset mfcc' mel.h5 a.wav main.h5").stderr
    assert "mel.h5 is up to date" in said and "main.h5" not in said
    said = spkv("extract --resume --also '--preset mfcc --no-vad' mel.h5 a.wav main.h5").stderr
    assert "main.h5 is up to date" in said and not Archive(Path("mel.h5")).model.vad


def test_also_writes_every_output_or_none():
    write_audio("a.wav")
    assert "too low for a band" in refusal("extract --also '--preset mfcc-16k' wide.h5 a.wav main.h5")
    assert "same name" in refusal("extract --also '--no-vad' main.h5 a.wav main.h5")
    assert "overwrite an input" in refusal("extract --also '--no-vad' a.wav a.wav main.h5")
    assert "do not go inside" in spkv("extract --also '--threads 1' b.h5 a.wav main.h5", status=2).stderr
    assert os.listdir() == ["a.wav"]


@pytest.mark.parametrize("length", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_pipes_need_permission_and_may_declare_a_dummy_length(length):
    data = bytearray(write_audio("a.wav").read_bytes())
    data[4:8] = data[40:44] = struct.pack("<I", length)
    write("piped", bytes(data))
    write("wav.scp", "a touch ran; cat piped |\n")
    assert "--allow-pipes" in refusal("extract wav.scp out.h5") and not Path("ran").exists()
    assert np.array_equal(extracted("--allow-pipes wav.scp")["a"], extracted("a.wav")["a"])


def test_a_failing_pipe_gives_its_status_and_stderr():
    write("wav.scp", "a (echo no such codec >&2; exit 3) | cat |\n")
    assert "status 3: no such codec" in refusal("extract --allow-pipes wav.scp out.h5")


def test_shorten_goes_through_sph2pipe(monkeypatch):
    write_audio("a.wav")
    write("bin/sph2pipe", '#!/bin/sh\necho "$@" > arguments; cat a.wav\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    write("-b.sph", sphere_bytes(b"ajkg", sample_coding="pcm,embedded-shorten-v2.00"))
    assert np.array_equal(extracted("./-b.sph")["-b"], extracted("a.wav")["a"])
    assert Path("arguments").read_text() == f"-f wav -p {Path('-b.sph').absolute()}\n"


field_values = st.one_of(st.integers(-2, 10**20), st.sampled_from([1, 2, 400, 8000, "ulaw", "pcm", "01", "x"]))


@given(
    st.dictionaries(st.sampled_from([*MU_LAW, "sample_count", "sample_byte_format"]), field_values),
    st.integers(0, 2000),
)
def test_any_sphere_header_gives_samples_or_a_reason(changes, size):
    write("a.sph", sphere_bytes(bytes(800), **MU_LAW | {"sample_count": 800} | changes)[: 1824 - size * (size % 2)])
    try:
        assert 0 < len(decode(Source("a.sph"), 8000, 3400).samples) <= 1000
    except DataError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        ("cat a.wav /dev/zero | head -c {size}", None),
        ("(trap '' PIPE; cat a.wav /dev/zero) | head -c {size}", None),  # it reports the broken pipe itself
        ("cat a.wav absent.wav | head -c {size}", "status 1: .*absent.wav"),
        ("cat a.wav | cat - absent.wav", "status 1"),
    ],
)
def test_a_pipe_may_stop_reading_early_but_not_fail(command, fault):
    source = Source(command=command.format(size=write_audio("a.wav").stat().st_size + 10**4 * bool(fault)))
    if fault:
        with pytest.raises(DataError, match=fault):
            decode(source, allow_pipes=True)
    else:
        np.testing.assert_array_equal(decode(source, allow_pipes=True).samples, decode(Source("a.wav")).samples)


def test_headerless_audio_is_refused_plainly():
    write("a.RAW", bytes(16000))
    assert "headerless audio" in refusal("extract", write("wav.scp", "a a.RAW\n"), "out.h5")
