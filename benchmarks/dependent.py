"""Seeded tables whose rows depend on each other, and some that only look as if they did."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

START = np.datetime64("2025-01-01T00:00:00")


def events(rng, log_odds):
    return (rng.random(len(log_odds)) < expit(log_odds)) * 1


def dates(days):
    return START + (days * 86_400).astype("timedelta64[s]")


def independent(rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(4, rows)).round(3)
    return {f"x{i}": column for i, column in enumerate(x)} | {"target": events(rng, 1.5 * x[0] + x[1] * x[2] - 3.5)}


def visits(patients=500, seed=0):
    """Each patient has a few visits, some lasting traits and one outcome."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(4, patients))
    ill, who = events(rng, 1.2 * traits[0] - 2.5), np.repeat(np.arange(patients), rng.integers(2, 9, patients))
    measured = (traits[:, who] + [[0.3], [0], [0.05], [0.1]] * rng.normal(size=(4, len(who)))).round(2)
    names = ("marker", "height", "weight", "pressure")
    return (
        {"patient": who, "pulse": rng.integers(50, 110, len(who))}
        | dict(zip(names, measured, strict=True))
        | {"target": ill[who]}
    )


def readings(rows=6000, seed=0):
    """Slow signals, read four times an hour, and faults that last for hours."""
    rng = np.random.default_rng(seed)
    signals = lfilter([0.14], [1, -0.99], rng.normal(size=(4, rows))).round(3)
    faulty = np.convolve(events(rng, signals[0] - 5.8), np.ones(16))[:rows] > 0
    columns = {f"signal{i}": signal for i, signal in enumerate(signals)}
    return {"read_at": dates(np.arange(rows) / 96)} | columns | {"target": faulty * 1}


def chargebacks(rows=20_000, days=120, delay=(7, 30), seed=0):
    """Fraud is commoner at night, and is known only after a delay. The table ends when it is exported."""
    rng = np.random.default_rng(seed)
    day, x = np.sort(rng.uniform(0, days, rows)), rng.normal(size=rows).round(3)
    fraud = events(rng, 1.5 * x + 2.5 * (day % 1 < 0.2) - 5)
    return {"paid_at": dates(day), "x": x, "target": fraud * (day + rng.uniform(*delay, rows) <= days)}


def card_payments(rows=30_000, days=120, seed=0):
    """Now and then a customer's card or a terminal is abused for two weeks. Large amounts are always risky."""
    rng = np.random.default_rng(seed)
    day = np.sort(rng.uniform(0, days, rows))
    customer, terminal = rng.integers(0, 600, rows), rng.integers(0, 900, rows)
    amount = np.exp(rng.normal(3, 0.4, 600)[customer] + rng.normal(0, 0.5, rows))

    def abused(who, count, share):
        start = np.where(rng.random(count) < share, rng.uniform(-14, days, count), np.inf)
        return (start[who] <= day) & (day < start[who] + 14)

    stolen = abused(customer, 600, 0.15) & (rng.random(rows) < 0.5)
    amount *= np.where(stolen, 4, 1)
    fraud = stolen | abused(terminal, 900, 0.1) | (amount > 110)
    ids = {"customer_id": customer, "terminal_id": np.char.add("T", terminal.astype(str))}
    return {"paid_at": dates(day)} | ids | {"amount": amount.round(2), "target": fraud * 1}
