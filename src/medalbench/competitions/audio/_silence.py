"""Clips of background noise without speech."""

import io
import wave

import numpy as np

_RATE = 16_000


def silent_clip(generator: np.random.Generator) -> bytes:
    """One second of noise as a 16-bit WAV file, between white and brown, and between 70 and 30 dB below full scale."""
    spectrum = np.fft.rfft(generator.standard_normal(_RATE))
    noise = np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** generator.uniform(0, 1))
    level = 2**15 * 10 ** (generator.uniform(-70, -30) / 20)
    content = io.BytesIO()
    with wave.open(content, "wb") as clip:
        clip.setnchannels(1)
        clip.setsampwidth(2)
        clip.setframerate(_RATE)
        clip.writeframes(((noise - noise.mean()) * level / noise.std()).round().astype(np.int16).tobytes())
    return content.getvalue()
