"""Any-medal rates from the leaderboard in openai/mle-bench's README: its top rows of April 2026, and landmarks."""

import msgspec

from medalbench.results.statistics import Rate


class PublishedRow(msgspec.Struct, frozen=True):
    agent: str
    model: str
    date: str
    suites: dict[str, Rate]


def _row(agent: str, model: str, date: str, *rates: tuple[float, float]) -> PublishedRow:
    suites = ("low", "medium", "high", "split75")
    return PublishedRow(agent, model, date, {suite: Rate(*rate) for suite, rate in zip(suites, rates, strict=True)})


# Each of them ran for 24 hours an attempt, on the data of edition v1.
PUBLISHED = (
    _row(
        "Famou-Agent 2.0",
        "Gemini-3-Pro-Preview",
        "2026-02-23",
        (80.3, 1.52),
        (64.04, 2.32),
        (42.22, 2.22),
        (64.44, 1.18),
    ),
    _row("AIBuildAI", "Claude-Opus-4.6", "2026-03-06", (77.27, 0.0), (61.4, 0.88), (46.67, 0.0), (63.11, 0.44)),
    _row(
        "CAIR MARS+", "Gemini-3-Pro-Preview", "2026-02-17", (78.79, 1.52), (60.53, 1.52), (44.44, 2.22), (62.67, 0.77)
    ),
    _row("AIDE", "o1-preview", "2024-10-08", (35.91, 1.86), (8.45, 0.43), (11.67, 1.27), (17.12, 0.61)),
    _row("AIDE", "gpt-4o-2024-08-06", "2024-10-08", (18.55, 1.26), (3.06, 0.33), (8.15, 0.84), (8.63, 0.54)),
    _row("OpenHands", "gpt-4o-2024-08-06", "2024-10-08", (12.12, 1.52), (1.75, 0.88), (2.22, 2.22), (4.89, 0.44)),
    _row("MLAB", "gpt-4o-2024-08-06", "2024-10-08", (4.55, 0.86), (0.0, 0.0), (0.0, 0.0), (1.6, 0.27)),
)
