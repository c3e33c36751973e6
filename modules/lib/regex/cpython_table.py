"""Prints the table of CPython's answers that the unit tests compare with.

    python3.11 cpython_table.py > cpython_table.tsv

With a number, it adds that many random patterns, for a wider check than the kept table.
"""

import random
import re
import sys
import warnings

# Patterns, separated by white space, under the text that they are tried on.
PATTERNS = {
    "ab\n": r"""
        b$ $ ^ \Z b\Z \Aa (?m)$ (?m)^ (?m)^.*$ .* (?s).* .*? .+ b$\n a|ab |a a?? x* \b \B
        (a)|(b) (a)?(x)? (?=b) (?<=a) (?<!a). (?!a). (?>a|ab)\n .*+b [ab]{1,2}+ a(?#no\))b
        (a)?(?(1)b|\n) (?P<n>x)?(?(n)a|b) (?i)AB (?i:A)B (?i)A(?-i:B) (?s:.)+ (x){0}a
        (?=a)?. (?:)* (?:^)+a
    """,
    "a\n\nb\n\n": r"$ (?m)$ (?m)^$ (?m)^\s*$ \n$ \s*\Z (?ms)^a.*?^b$",
    "a{,}b{}{x}{1,aaa": r"a{,} a{2} a{,2} a{2,} a{2,}? b{} {x} {1, a{,}b } \{,\}",
    "a]-^[&~\\b:\b": r"""
        []] [^]] []-a] [a-] [-a] [\]] [[] [[:alpha:]] [a&&b] [a~~b] [+--] [\\] [\b] [^\W] [\w-]
        [\135] [\x5d] [a^] ] \- \& \:
    """,
    "Été ٣ K_1\x1c": r"""
        \w+ \W \d \D+ \s \S+ \b (?a)\w+ (?a)\d (?a)\s (?a)\b (?a)\B (?i)é (?ai)é (?ai)[j-l]
        (?i)[^é] (?a:\w)(?u:\w) \u00e9 \xe9 \U000000e9 \351 \é [\s\d] [^\s\d]+ x*
    """,
    "aa bB <a> \0": r"""
        (a)\1 (?i)(b)\1 (?P<x>.)(?P=x) (a)\01 \0 \141 \<a\> (?x)a\ b (?x)a[\ ]b#c
    """,
    "": r"""
        () a* ^$ ( ) [ [] [^] * a** a|* ^* \b+ {1} a{2,1} [b-a] [\w-a] \ \q \z \h \p{L} \x1 \400
        \1 (a\1) \8 [\8] [\A] (?P<1>a) (?P<a>a)(?P<a>b) (?P=a) (?<a>b) (?P<a (?z) a(?i) (?i (?-i)
        (?i-i:a) (?L)a (?<=a*) (?(1)a) (?(0)a) (?#a \K \G (?R)
    """,
}
SPACED = ["(?x) a + # many\n \\  b", "(?x: a )a b", "(?x)a {2}", "(?x)a{1, 2}", "a #"]
REPLACEMENTS = r"""
    \1 \2 \3 \g<1>0 \g<key> \g<0> \g<nope> \g<3> \g<> \g<1 \g \10 \0 \101 \400 \n\t\\ \& \q \x41 \
    $1 é\é
"""
PIECES = r"""
    a a b b . \w \s \b ^ $ \Z [ab] [^a] \n é ( ( ( ) ) ) (?: (?= (?! (?<=a) (?i: (?m: | | * * + ?
    *? +? ?? {2} {,2} \1
"""


def answer(pattern: str, text: str, replacement: str) -> str:
    try:
        regex = re.compile(pattern)
        found = [regex.match(text), regex.fullmatch(text), regex.search(text)]
        wholes = [match and match[0] for match in found]
        return repr([*wholes, regex.split(text), regex.sub(replacement, text)])
    except (re.error, IndexError):
        return "error"


def escaped(text: str) -> str:
    text = text.replace("\\", "\\\\").replace("\n", "\\n")
    return "".join(c if c >= " " else f"\\{ord(c):03o}" for c in text)


def row(pattern: str, text: str, replacement: str = r"<\g<0>>") -> None:
    print(
        escaped(pattern), escaped(text), replacement, answer(pattern, text, replacement), sep="\t"
    )


def main() -> None:
    warnings.simplefilter("ignore")
    for text, patterns in PATTERNS.items():
        for pattern in patterns.split():
            row(pattern, text)
    for pattern in SPACED:
        row(pattern, "aa b")
    for replacement in REPLACEMENTS.split():
        row("(?P<key>a)(x)?", "bab", replacement)
    chance = random.Random(1)
    wanted = int(sys.argv[1]) if sys.argv[1:] else 0
    while wanted:
        pattern = "".join(chance.choices(PIECES.split(), k=chance.randint(1, 8)))
        text = "".join(chance.choices("aaabbA \né", k=chance.randint(1, 6)))
        if answer(pattern, text, "") != "error":
            row(pattern, text)
            wanted -= 1


if __name__ == "__main__":
    main()
