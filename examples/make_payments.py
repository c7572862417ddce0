"""Generate payments.csv: 4,000 invented card payments, about 2% of them fraud."""

import csv
from pathlib import Path

import numpy as np

ROWS = 4000


def main() -> None:
    rng = np.random.default_rng(0)
    amount = rng.lognormal(3.8, 1.1, ROWS).round(2)
    country = rng.choice(["DE", "FR", "GB", "US"], ROWS)
    channel = rng.choice(["shop", "web", "phone"], ROWS, p=[0.5, 0.4, 0.1])
    hour = rng.normal(14, 5, ROWS).astype(int) % 24
    account_days = rng.exponential(500, ROWS).astype(int)
    risk = 1.6 * np.log(amount / 45) + 2 * (channel == "web") + 2.5 * (hour < 6) + 3 * (account_days < 45) - 7.2
    fraud = np.where(rng.random(ROWS) < 1 / (1 + np.exp(-risk)), "yes", "no")
    age_with_gaps = np.where(rng.random(ROWS) < 0.03, "", account_days.astype(str))
    with Path(__file__).with_name("payments.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["amount", "country", "channel", "hour", "account_days", "fraud"])
        writer.writerows(zip(amount, country, channel, hour, age_with_gaps, fraud, strict=True))


if __name__ == "__main__":
    main()
