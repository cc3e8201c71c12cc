"""Write a folder of real size, and errands in it for `mini-agent eval`. All is model-written.

python benchmarks/tasks/errands.py unseen /tmp/errands
mini-agent eval /tmp/errands/tasks.jsonl --backend embedded
"""

import json
import random
import sys
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

from docx import Document
from openpyxl import Workbook

half, out = sys.argv[1], Path(sys.argv[2])
pick, top = random.Random(half), out / "folder"


def write(name, text):
    (top / name).parent.mkdir(parents=True, exist_ok=True)
    (top / name).write_text(text)


def day(number):
    return datetime(2025, 1, 1) + timedelta(days=number)


def best(pairs):
    sums = Counter()
    for key, amount in pairs:
        sums[key] += amount
    return sums.most_common(1)[0][0]


log = [f"INFO request {n} served in {pick.randint(3, 90)} ms" for n in range(60_000)]
for at in pick.sample(range(59_000), errors := pick.randint(150, 250)):
    log[at] = f"ERROR timeout talking to cache-{pick.randint(1, 4)}"
log[21_000], log[41_000] = "FATAL disk full on /var/spool", "WARN certificate expires on 2026-03-09"
log[-1] = "INFO shutdown by signal SIGHUP"
write("logs/server.log", "".join(f"{day(n / 86_400):%F %T} {x}\n" for n, x in enumerate(log)))

REGIONS, GOODS = ["North", "South", "East", "West"], ["Lamp", "Desk", "Chair", "Shelf", "Rug"]
sales = [
    (n, day(pick.randrange(365)), pick.choice(REGIONS), pick.choice(GOODS), pick.randint(1, 9))
    for n in range(100_001, 150_001)
]
rows = (f"{n},{date:%F},{region},{good},{units}\n" for n, date, region, good, units in sales)
write("data/sales.csv", "Order,Date,Region,Product,Units Sold\n" + "".join(rows))

costs = [(pick.choice(["Rent", "Travel", "Food"]), pick.randint(500, 250_000)) for _ in range(900)]
euros = lambda cents: f"{cents / 100:_.2f}".replace(".", ",").replace("_", ".")  # noqa: E731
rows = (f"{day(n % 365):%d.%m.%Y};{kind};{euros(c)} €\n" for n, (kind, c) in enumerate(costs))
total = f"Total;;{euros(sum(c for _, c in costs))} €\n"
write("data/costs.csv", "Costs 2025;;\n;;\nDate;Category;Amount\n" + "".join(rows) + total)

stock = [
    (f"{n:05}", pick.choice(["Leeds", "Cork", "Lyon"]), pick.randint(0, 900)) for n in range(3000)
]
book = Workbook()
for row in [("Stock list",), (), ("Part", "Warehouse", "Quantity"), *stock]:
    book.active.append(row)
book.save(top / "data/stock.xlsx")

lease = Document()
TERMS = {
    "Deposit": "The tenant pays a deposit of 2,340 euros before moving in.",
    "Ending the lease": "Either party may end this lease with 11 weeks of written notice.",
}
for number in range(1, 120):
    heading, text = list(TERMS.items())[number // 50 - 1] if number % 50 == 0 else ("", "")
    lease.add_heading(heading or f"Schedule {number}", 1)
    lease.add_paragraph(text or f"Room {number} is let as seen, and is to be kept in good order.")
(top / "papers").mkdir()
lease.save(top / "papers/lease.docx")

for number in range(40):
    steps = (f"def step_{number}_{n}(value):\n    return value + {n}\n\n\n" for n in range(60))
    write(f"src/shop/part_{number}.py", "".join(steps))
write(
    "src/shop/pricing.py", "VAT_RATE = 0.23\n\n\ndef apply_discount(price):\n    return price - 5\n"
)
write("src/shop/mailer.py", "MAX_RETRIES = 7\n\n\ndef send_invoice(order):\n    return order\n")
write("README.md", "# Shop\n\nThe shop's code, data and papers.\n")

spent = lambda kind: f"{sum(c for k, c in costs if kind in (k, '')) / 100:.2f}".rstrip("0")  # noqa: E731
ERRANDS = {
    "tuning": [
        ("How many ERROR lines are in logs/server.log?", errors),
        ("What is the FATAL message in server.log?", "disk full"),
        (
            "How many units were sold in the North, in sales.csv?",
            sum(s[4] for s in sales if s[2] == "North"),
        ),
        ("Which product sold the most units in data/sales.csv?", best((s[3], s[4]) for s in sales)),
        ("What did I spend on travel? It's in costs.csv.", spent("Travel")),
        ("How many of part 00042 are in stock.xlsx?", stock[42][2]),
        ("What does my lease say about the deposit?", "2,340"),
        ("Which file defines apply_discount?", "pricing.py"),
        ("Copy data/sales.csv to backup/sales.csv.", {"backup/sales.csv": ["150000"]}),
        ("What is the last line of logs/server.log?", "SIGHUP"),
    ],
    "unseen": [
        ("When does the certificate expire, going by logs/server.log?", "2026-03-09"),
        ("Count the timeouts in server.log.", errors),
        ("How many orders does sales.csv have?", len(sales)),
        (
            "Which region has the highest total of units in sales.csv?",
            best((s[2], s[4]) for s in sales),
        ),
        (
            "In sales.csv, how many orders were placed in March?",
            sum(s[1].month == 3 for s in sales),
        ),
        ("Which product was order 123456? See data/sales.csv.", sales[23_455][3]),
        ("Add up all the amounts in costs.csv.", spent("")),
        (
            "What was the largest single amount in data/costs.csv?",
            f"{max(c for _, c in costs) / 100:g}",
        ),
        (
            "Total quantity in the Cork warehouse, from stock.xlsx?",
            sum(s[2] for s in stock if s[1] == "Cork"),
        ),
        ("How many parts in stock.xlsx have a quantity under 10?", sum(s[2] < 10 for s in stock)),
        ("How much notice do I have to give to leave my flat?", "11 weeks"),
        ("In lease.docx, how large is the deposit?", "2,340"),
        ("What is MAX_RETRIES set to in this project?", 7),
        ("Where is send_invoice defined?", "mailer.py"),
        (
            "Rename data/costs.csv to data/costs-2025.csv.",
            {"data/costs-2025.csv": ["Costs"], "data/costs.csv": None},
        ),
        (
            "Change VAT_RATE to 0.21 in pricing.py.",
            {"src/shop/pricing.py": ["0.21", "apply_discount"]},
        ),
    ],
}
with (out / "tasks.jsonl").open("w") as file:
    for task, wanted in ERRANDS[half]:
        judged = (
            {"expect": [], "files": wanted} if isinstance(wanted, dict) else {"expect": [wanted]}
        )
        print(json.dumps({"task": task, "workspace": "folder", **judged}), file=file)
