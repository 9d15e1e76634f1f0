import io
import math
import wave

import numpy as np

from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.packing import Content
from medalbench.competitions.steps.tables import new_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import ClassName

COMMANDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
NOISE = "_background_noise_"

Labelled = list[tuple[Content, str]]
_RATE = 16_000


def prepare(ctx: Context) -> None:
    audio = (ctx.download / "train.7z").unpack() / "train/audio"
    clips = sorted(audio.walk(".wav"), key=lambda clip: f"{_word(clip)}_{clip.name}")
    test: Labelled
    if ctx.corrected:
        train, held_out = _split_by_speaker(ctx, clips)
        test = _in_twelve_classes(ctx, held_out)
    else:
        train, held_out = ctx.split(clips, 0.1)
        test = [(clip, _word(clip)) for clip in held_out]

    names = [f"clip_{number:08}.wav" for number in range(len(test))]
    ctx.public.write_files({f"train/audio/{_word(clip)}/{clip.name}": clip for clip in train})
    ctx.public.write_files({f"test/audio/{name}": clip for name, (clip, _) in zip(names, test, strict=True)})
    ctx.public.write_table("sample_submission.csv", new_table({"fname": names, "label": "silence"}))
    ctx.private.write_table("test.csv", new_table({"fname": names, "label": [label for _, label in test]}))


def _word(clip: RawPath) -> str:
    return clip.path.split("/")[-2]


def _split_by_speaker(ctx: Context, clips: list[RawPath]) -> tuple[list[RawPath], list[RawPath]]:
    speakers = {clip.path: clip.name.partition("_")[0] for clip in clips if _word(clip) != NOISE}
    held_out = set(ctx.split(sorted(set(speakers.values())), 0.1)[1])
    return (
        [clip for clip in clips if speakers.get(clip.path) not in held_out],
        [clip for clip in clips if speakers.get(clip.path) in held_out],
    )


def _in_twelve_classes(ctx: Context, clips: list[RawPath]) -> Labelled:
    """The commands, and as many unknown words and silent clips as the average command has, in a drawn order."""
    generator = ctx.generator(1)
    test: Labelled = [(clip, _word(clip)) for clip in clips if _word(clip) in COMMANDS]
    each = math.ceil(len(test) / len(COMMANDS))
    others = [clip for clip in clips if _word(clip) not in COMMANDS]
    test += [(others[place], "unknown") for place in generator.permutation(len(others))[:each]]
    test += [(silent_clip(generator), "silence") for _ in range(each)]
    return [test[place] for place in generator.permutation(len(test))]


_DATA = """Each example is a one-second clip of a spoken English word. The training clips lie in train/audio/, in a
folder for each word, and the folder _background_noise_ holds longer recordings of noise."""
_TWELVE_LABELS = (
    f"A test clip's label is one of {', '.join(COMMANDS)}; unknown, for any other word; or silence, for noise alone. "
    "The twelve are about equally common, and the test speakers are not in the training data."
)

V1 = Competition(
    id="tensorflow-speech-recognition-challenge",
    task=f"{_DATA} For each clip in test/audio/, predict the name of the folder that it belongs in.",
    contract=Contract(TextKey("fname"), {"label": ClassName(blank=None)}),
    metric=ACCURACY,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "leak",
            "The clips are sorted by label before a shuffle with a known seed, so replaying it gives nearly every test "
            "label.",
            mended="The test clips are numbered by a draw that cannot be replayed.",
        ),
        Flaw(
            "text",
            "The description allows 12 labels, and the answers have 31, none of them `unknown` or `silence`. "
            "A flawless submission that follows it scores 0.365.",
            mended="The answers have the 12 labels in about equal numbers. The silent clips are generated noise.",
            strains_thresholds=True,
        ),
        Flaw(
            "split",
            "Clips are dealt out singly, so the test speakers' other takes of the same word are in the training data.",
            mended="Whole speakers are held out.",
        ),
        Flaw(
            "data",
            "A long recording of noise is among the test clips.",
            mended="All of them stay in the training data.",
        ),
        published("The clips are from the open Speech Commands data set."),
    ),
)

CORRECTED = V1.corrected(
    task=f"{_DATA} Predict the label of each clip in test/audio/. {_TWELVE_LABELS}",
    unguessable=True,
    errata=(_TWELVE_LABELS,),
)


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
