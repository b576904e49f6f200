"""Count the words of some made-up text.

jobwatt run -- python words.py
"""

import collections
import random

import jobwatt

tokens = jobwatt.Counter("words:count:tokens", "int64")


@jobwatt.region
def invent(length: int) -> str:
    return "".join(random.choices("abcde ", k=length))


@jobwatt.region("count")
def count_words(text: str, totals: collections.Counter[str]) -> None:
    words = text.split(" ")
    totals.update(words)
    tokens.add(len(words))


def main() -> None:
    totals: collections.Counter[str] = collections.Counter()
    with jobwatt.region("corpus"):
        for _ in range(50):
            count_words(invent(50_000), totals)
    print(sum(totals.values()), "tokens")


if __name__ == "__main__":
    main()
