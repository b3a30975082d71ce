"""Seeded generators of SQL expressions for compare_functions.py. Each returns a label and an expression."""

# The test data has non-ASCII look-alikes on purpose, and a template cannot be wrapped.
# ruff: noqa: RUF001, E501, SIM905

import re
from random import Random


def quote_string(text: str) -> str:
    return "'" + "".join(f"\\u{ord(c):04X}" if c < " " or c in "\\'$\x85\u2028" else c for c in text) + "'"


def quote_all(texts: str) -> list[str]:
    return [quote_string(text) for text in texts.split("|")]


def split_items(text: str) -> list[str]:
    """Splits at semicolons and line ends."""
    return [item.strip() for item in re.split(r"[;\n]", text) if item.strip()]


# Regular expressions

REGEX_ATOMS = r"""a b c A é É ß k s σ 1 _ - , ] } 😀 \. \- \  . . \d \D \w \W \s \S \h \H \v \V \R \t \n \r \x41
    \x{e9} \u00C9 \uD83D\uDE00 \0101 \012 \cJ \e \N{DIGIT~ONE} \Qa.\E \Q]1\E \1 \2 \k<g> \X""".split()
REGEX_ANCHORS = r"^ $ ^ $ \A \z \Z \b \b \B \G".split()
REGEX_PROPERTIES = """L Lu Ll IsL IsLu LC LD L1 N Nd P S Z Mn C Cc Alpha Alnum Upper Lower Punct Graph Print Blank
    Space XDigit Digit Cntrl ASCII IsAlphabetic IsLetter IsUppercase IsLowercase IsPunctuation IsWhite_Space IsDigit
    IsHex_Digit IsIdeographic IsEmoji IsAlnum IsPunct IsWord IsLatin IsGreek IsHan IsCommon InGreek InBasicLatin
    InLatin-1Supplement InCJKUnifiedIdeographs InCombiningDiacriticalMarks script=Latin sc=Grek block=Greek gc=Lu
    javaLowerCase javaUpperCase javaWhitespace javaLetterOrDigit javaJavaIdentifierPart javaMirrored all""".split()
CLASS_MEMBERS = r"""a b c é É k 1 _ . - ^ $ & a-c A-Z 0-9 a-z à-ÿ α-ω +-/ \d \w \W \s \S \h \v \n \r \\ \] \[ \-
    \x00-\x1f \u0080-\uFFFF \uD83D\uDE00-\uD83D\uDE4F \Q^]\E [:alpha:]""".split()
QUANTIFIERS = "* + ? * + ? *? +? ?? *+ ++ ?+ {2} {1,2} {0,1} {2,} {1,3}?".split()
REGEX_FLAGS = "i i iu U iU m m s d md x -i".split()
INVALID_REGEX_PARTS = r"""( ) [ * { {,2} {2,1} \ \y \K \E \g1 \8 \x4 \u12 \0 [b-a] [a-\d] [\b] (?P<n>a) (?#c) (?|a)
    (*ANY) (?R) (?<a_b>a) \p{Latin} \p{alpha} \p{Xan} (?<=\1) (?n) a** a{2}{3}""".split()
REGEX_TEXT_PARTS = [*"aaabbccAB11_-.,]^& \t\n\r\x0b\x85\u2028éÉßKſσςΣ中١", "\r\n", "e\u0301", "ab", "abc", "a."]


def generate_property(random: Random) -> str:
    return f"\\{random.choice('ppP')}{{{random.choice(REGEX_PROPERTIES)}}}"


def generate_class(random: Random, depth: int = 0) -> str:
    def generate_members() -> str:
        members = random.choices(CLASS_MEMBERS, k=random.randint(1, 3))
        if random.random() < 0.2:
            members.append(generate_property(random))
        if depth < 2 and random.random() < 0.25:
            members.insert(random.randint(0, len(members)), generate_class(random, depth + 1))
        return "".join(members)

    operands = [generate_members() for _ in range(random.choice([1, 1, 1, 2]))]
    if len(operands) > 1:
        operands = [operand.replace("&", "") or "a" for operand in operands]
    return random.choice(["[", "[", "[^"]) + "&&".join(operands) + "]"


def generate_term(random: Random, depth: int) -> str:
    kind = random.random()
    if kind < 0.14:
        return random.choice(REGEX_ANCHORS)
    if kind < 0.15:
        return random.choice(INVALID_REGEX_PARTS)
    if kind < 0.2:
        behind = random.choice([generate_class(random), "a", "\\w{1,2}", "a|bc", "\\d+", "^", "\\G..", "b\\s*"])
        return f"(?<{random.choice('=!')}{behind})"
    if kind < 0.35 and depth < 2:
        opening = random.choice(["(", "(", "(", "(?:", "(?:", "(?=", "(?!", "(?>", "(?<g>", "(?i:"])
        atom = opening + generate_regex(random, depth + 1) + ")"
    elif kind < 0.55:
        atom = generate_class(random)
    elif kind < 0.65:
        atom = generate_property(random)
    else:
        atom = random.choice(REGEX_ATOMS).replace("~", " ")
    return atom + (random.choice(QUANTIFIERS) if random.random() < 0.35 else "")


def generate_regex(random: Random, depth: int = 0) -> str:
    flags = f"(?{random.choice(REGEX_FLAGS)})" if random.random() < (0.05 if depth else 0.4) else ""
    branches = [
        "".join(generate_term(random, depth) for _ in range(random.choice([1, 1, 2, 2, 3])))
        for _ in range(random.choice([1, 1, 1, 2]))
    ]
    return flags + "|".join(branches)


def generate_regex_text(random: Random) -> str:
    return "".join(random.choices(REGEX_TEXT_PARTS, k=random.choice([0, 3, 10, 20, 20, 30])))


def generate_regex_call(random: Random) -> tuple[str, str]:
    arguments = f"{quote_string(generate_regex_text(random))}, {quote_string(generate_regex(random))}"
    replacement = quote_string(random.choice(["<$0>"] * 12 + ["", "$1", "${g}", "\\$", "$01", "\\\\", "$"]))
    name, more_arguments = random.choice(
        [("regexp_replace", f", {replacement}")] * 6
        + [
            ("regexp_replace", f", '#', {random.randint(1, 5)}"),
            ("regexp_extract", f", {random.choice([0, 0, 0, 1])}"),
            ("regexp_extract_all", f", {random.choice([0, 0, 0, 1])}"),
            ("split", f", {random.choice([-1, -1, 0, 1, 2, 3])}"),
            (random.choice(["rlike", "regexp_count", "regexp_instr", "regexp_substr"]), ""),
        ]
    )
    return name, f"{name}({arguments}{more_arguments})"


# Datetime patterns: for each field, its pattern letters and texts to parse. The first text is usually valid.

PATTERN_FIELDS = [
    {
        "yyyy": "2024|1969|0001|1582|0000|24|+12345|-0044|12345",
        "yy": "24|99|00|2024",
        "y": "2024|7|-44|+5",
        "yyy": "987|2024|12",
        "yyyy G": "2024 AD|0044 bc|0000 AD",
        "y GGGG": "44 Before Christ|2024 Anno Domini|1 AD",
    },
    {
        "MM": "03|11|02|2|13|00",
        "M": "3|11|02|003|-1",
        "MMM": "Mar|NOV|feb|Sept|March",
        "MMMM": "March|november|May|Feb",
        "LLL": "Mar|Nov",
        "LL": "03|11",
    },
    {"dd": "10|03|29|31|1|00", "d": "10|3|29|031", "DDD": "070|308|366|70", "D": "70|308|0|367", "DD": "70|308|7"},
    {
        "HH": "02|01|13|23|24|2",
        "H": "2|1|13|24",
        "hh a": "02 AM|12 am|12 PM|01 pm|13 PM|00 AM",
        "h": "2|12|0",
        "kk": "02|24|00",
        "K a": "2 AM|0 PM|12 PM",
        "HH a": "02 AM|13 PM|01 PM",
        "a": "PM|am",
    },
    {"mm": "30|00|59|60|5", "m": "30|5|005"},
    {"ss": "15|00|59|60", "s": "15|7"},
    {"SSS": "123|1|12|1234", "S": "1|12", "SSSSSS": "123456|123", "SSSSSSSSS": "123456789|999999999|1"},
    {
        "z": "PDT|PST|EDT|EST|CEST|CET|AEST|JST|utc|GMT+05:30|GMT+5|Z|+02:00|Asia/Tokyo|IST|BST|NZDT|MSK|HKT|XYZ",
        "zzzz": "Pacific Standard Time|Central European Summer Time|India Standard Time|eastern time|UTC|PST",
        "VV": "Europe/Paris|america/chicago|UTC+01:00|Z|-08:00|PST|EST5EDT|Etc/GMT+5",
        "X": "+02|Z|-0530|+02:00|z",
        "XX": "+0200|Z|+02",
        "XXX": "+02:00|Z|-05:30|+0200|+19:00|-00:00",
        "XXXX": "+0200|-055036",
        "XXXXX": "+02:00|-05:50:36|Z",
        "x": "+02|+00|Z|+0530",
        "xxx": "+02:00|+00:00|Z",
        "Z": "+0200|+0000|Z|+02:00",
        "ZZZZ": "GMT+02:00|GMT|GMT+2",
        "ZZZZZ": "+02:00|Z",
        "O": "GMT+2|GMT-5:30|GMT|UTC+2",
    },
]
FORMAT_ONLY_FIELDS = "E EEE EEEE F Q QQ QQQ QQQQ qqq G LLLL yyyyy SS zzz xx xxxx xxxxx OOOO".split()
INVALID_FIELDS = "YYYY u w MMMMM ddd HHH aa V OO b n # ] ' XXXXXX yyyyyyy".split()
PATTERN_SEPARATORS = {"-": "-", "/": "/", " ": " ", ":": ":", ".": ".", "": "", "'T'": "t", "''": "'", "年": "年"}


def generate_format_call(random: Random) -> tuple[str, str]:
    letters = [pattern for field in PATTERN_FIELDS for pattern in field] + FORMAT_ONLY_FIELDS
    fields = random.choices(letters, k=random.randint(1, 6))
    if random.random() < 0.02:
        fields.append(random.choice(INVALID_FIELDS))
    pattern = "".join(field + random.choice([" ", "-", "'at'", " '''' ", "[:]"]) for field in fields)
    return "date_format", f"date_format({random.choice(ARGUMENTS['ts'])}, {quote_string(pattern)})"


def generate_parse_call(random: Random) -> tuple[str, str]:
    fields = [field for field in PATTERN_FIELDS if random.random() < 0.7]
    if random.random() < 0.2:
        fields.append(random.choice(PATTERN_FIELDS))
    if random.random() < 0.2:
        random.shuffle(fields)
    pattern = text = ""
    for field in fields:
        letters = random.choice([*field, next(iter(field))])
        values = field[letters].split("|")
        value = random.choice(values if random.random() < 0.3 or "z" in field else values[:2])
        separator = random.choice(list(PATTERN_SEPARATORS)) if pattern else ""
        is_optional = random.random() < 0.1
        pattern += f"[{separator}{letters}]" if is_optional else separator + letters
        if not is_optional or random.random() < 0.5:
            text += PATTERN_SEPARATORS[separator] + value
    name = random.choice(["try_to_timestamp"] * 12 + ["to_timestamp_ntz", "to_date", "unix_timestamp"])
    return name, f"{name}({quote_string(text)}, {quote_string(pattern)})"


# Functions and casts. In a template, <name> is one of ARGUMENTS[name] and {a|b} is one of the alternatives.

ARGUMENTS = {
    "int": split_items("0; 1; -1; 2; 3; -3; 7; 10; 64; 255; 2147483647; -2147483648; int(NULL)"),
    "small": split_items("0; 1; 1; -1; 2; 2; -2; 3; 5; -7; 12"),
    "long": split_items("0L; -5L; 86400L; 1700000000L; 9007199254740993L; 9223372036854775807L; -9223372036854775808L"),
    "tiny": split_items("1Y; -128Y; 127Y; -3S; 32767S"),
    "double": split_items(
        """0D; double('-0.0'); 0.5D; -0.5D; 1D; 2.5D; -1.5D; 0.1D; 1.005D; 1234567.891D; 1e-7; 1e10; -1e19; 1e200
        double('NaN'); double('Inf'); double('-Inf'); 0.1F; -2.5F; 16777216F; 3e38F"""
    ),
    "decimal": split_items(
        """0.0; 0.5; -0.5; 1.25; -2.35; 9.995; 1234567.891; -1.0000005; 0.00000001; 33554434.0000000001; 100BD
        99999999999999999999999999999999999999; -0.99999999999999999999999999999999999999; 1700000000.123456"""
    ),
    "text": quote_all(
        "|a|abc|Hello World|  a b  |a,b,,c|aaa|ab|,| |Straße ǆ ŉ|İΣ ΑΣ|中文a|a😀b|o'neil mc-x\ty|%_|A1b2-é|a\\b|a\nb"
    ),
    "numeric_text": quote_all(
        "1| 12 |-7|+3|1.9|-.5|5.|.|1e3|1E-2|1e|1d|1.5F|0x1p3|0x10|NaN|nan|-nan|+NaN|inf|-Infinity|+INF|١٢|１２.５|1,000|"
        "1_0||-|\t1\n|1\x7f|\xa01|128|2147483648|9223372036854775808|1e400|1e-400|00012|-0|true|T|no|1e39|0e99|1 2"
    ),
    "datetime_text": quote_all(
        "2024-02-29|2023-02-29|2024-3-5|2024|2024-03|2024-03-10 02:30:00|2024-11-03T01:30:00|2024-01-01 1:2:3.1234567|"
        "2024-01-01 10|2024-01-01 10:20|2024-01-01T|2024-01-01 x|2024-01-01 10:20:30Z|2024-01-01 10:20:30 +5:3|"
        "2024-01-01 10:20:30+0530|2024-01-01 10:20:30+530|2024-07-01 10:20:30 PST|2024-07-01 10:20:30 EST|"
        "2024-07-01 10:20:30 PDT|2024-01-01 10:20:30 VST|2024-01-01 10:20:30.UTC+1|2024-01-01 10:20Z|"
        "2024-01-01 10:20:30 Europe/Paris|2024-01-01 24:00:00|2024-01-01 23:59:60|+12345-01-01|-0044-03-15|0000-01-01|"
        "24-01-01|20240101|2024/01/01| 2024-01-01 |epoch|Epoch UTC|1582-10-10|1850-06-01 12:00:00|294247-01-11|"
    ),
    "interval_text": quote_all(
        "1-2|-1-2|1-12|1 02:03:04.5|+1 2:3:4|1 24:00:00|5|10:20|INTERVAL '1-2' YEAR TO MONTH|INTERVAL -'1-2' YEAR TO MONTH|"
        "interval '5' day|INTERVAL '3' YEAR|INTERVAL '1 02:03:04' DAY TO SECOND|INTERVAL '26:03' HOUR TO MINUTE|1 day"
    ),
    "date": [
        f"DATE '{text}'"
        for text in "2024-02-29 2024-01-31 2024-03-10 2021-01-03 2018-11-04 1970-01-01 1582-10-10 0001-01-01".split()
    ],
    "ts": [
        f"TIMESTAMP '{text}Z'"
        for text in split_items(
            """2024-03-10 07:30:00; 2024-03-09 07:30:00; 2024-03-10 16:00:00; 2024-11-03 05:30:00; 2024-11-03 06:30:00
            2024-11-04 06:30:00; 2024-12-03 06:30:00; 2023-04-01 15:10:00; 2018-11-04 03:30:00; 2018-02-18 02:30:00
            2024-01-31 23:59:59.999999; 2021-07-04 12:00:00.1; 1969-12-31 23:59:58.5; 1850-06-01 12:00:07
            0001-01-01 00:00:00; -0044-03-15 12:00:00; +12345-06-07 00:00:00"""
        )
    ],
    "ntz": [
        f"TIMESTAMP_NTZ '{text}'"
        for text in split_items("2024-03-10 02:30:00; 2024-11-03 01:30:00; 1969-12-31 23:59:58.5; 2024-02-29 12:00:00")
    ],
    "zone": quote_all("UTC|America/New_York|Asia/Kolkata|PST|EST|+05:30|-8|GMT+1|Etc/GMT+5|CAT|Mars/Base"),
    "months": split_items("INTERVAL 1 MONTH; INTERVAL -13 MONTH; INTERVAL 2 YEAR; INTERVAL '1-6' YEAR TO MONTH"),
    "micros": split_items(
        """INTERVAL 1 DAY; INTERVAL -1 DAY; INTERVAL 24 HOUR; INTERVAL 90 MINUTE; INTERVAL -1.5 SECOND
        INTERVAL '1 02:03:04.5' DAY TO SECOND"""
    ),
    "calendar": split_items(
        "make_interval(0, 1, 0, 1); make_interval(0, 0, 0, -1, 2); make_interval(1, 0, 0, 0, 0, 0, 1.5)"
    ),
    "binary": split_items("X''; X'00'; X'616263'; X'FF80'; X'E4B8AD'; X'FEFF0061'; X'20612000'"),
    "ints": split_items("array(1, 2, 3); array(3, NULL, 1, 3, NULL); array(2); slice(array(1), 2, 0); array(1, 1, 2)"),
    "doubles": split_items(
        """array(double('-0.0'), 0D); array(0D, double('-0.0'), 1D); array(double('-0.0'))
        array(double('NaN'), 1D, NULL, double('NaN')); array(0D, double('Inf'))"""
    ),
    "texts": split_items("array('a', 'B', NULL, 'a'); array('', 'é', 'z'); array(string(NULL))"),
    "map": split_items("map(1, 'a', 2, NULL); map(3, 'c'); map(2, 'b', 1, 'z')"),
    "url": quote_all(
        "http://u:p@a.com:80/p/q?x=1&y=&x=2#f|https://a.com|a.com/p?x=%20|mailto:a@b.c?x=1|http://a_b.com/p|"
        "http://[::1]:8/p|http://a.com/a b|file:///t/f|//h/p|http://é.com/é?x=é|http://a.com/?x=[1]|http://a.com/[1]|"
        "http://1.2.3/|http://a.com/p#a#b|://a||http://|http://a.com:x/|http://-a.com/"
    ),
    "number_format": quote_all(
        "999|000|9,999.99|$999.00|S999|999MI|999PR|0.0|.99|9G999D9|MI9.9|99.|9999999.999|S$9|0999"
    ),
    "type": split_items(
        """TINYINT; SMALLINT; INT; BIGINT; FLOAT; DOUBLE; DECIMAL(10,2); DECIMAL(38,18); DECIMAL(3,0); BOOLEAN; STRING"""
    ),
    "interval_type": split_items(
        """INTERVAL YEAR; INTERVAL MONTH; INTERVAL YEAR TO MONTH; INTERVAL DAY; INTERVAL HOUR TO MINUTE
        INTERVAL SECOND; INTERVAL DAY TO SECOND"""
    ),
}
ARGUMENTS["number"] = [value for kind in ("int", "long", "tiny", "double", "decimal") for value in ARGUMENTS[kind]]
ARGUMENTS["integral"] = ARGUMENTS["int"] + ARGUMENTS["long"] + ARGUMENTS["tiny"]
ARGUMENTS["time"] = ARGUMENTS["ts"] + ARGUMENTS["ntz"] + ARGUMENTS["date"]
ARGUMENTS["interval"] = ARGUMENTS["months"] + ARGUMENTS["micros"]

TEMPLATES = split_items(
    """
    {cast|try_cast}(<number> AS <type>); {cast|try_cast}(<numeric_text> AS <type>)
    try_cast(<numeric_text> AS {DOUBLE|FLOAT|DECIMAL(10,2)|INT}); {cast|try_cast}(<number> AS TIMESTAMP)
    {cast|try_cast}(<datetime_text> AS {DATE|TIMESTAMP|TIMESTAMP_NTZ}); try_cast(<datetime_text> AS TIMESTAMP)
    cast(<ts> AS <type>); cast(<time> AS {DATE|TIMESTAMP|TIMESTAMP_NTZ}); {cast|try_cast}(<interval> AS <type>)
    try_cast(<interval_text> AS <interval_type>); {cast|try_cast}({<integral>|<decimal>} AS <interval_type>)
    {cast|try_cast}(<doubles> AS ARRAY<<type>>); hex(cast({<integral>|<text>} AS BINARY))
    <number> {+|-|*|/|%} <number>; {<integral>|<decimal>} div {<integral>|<decimal>}; {pmod|mod}(<number>, <number>)
    try_{add|subtract|multiply|divide|mod}(<number>, <number>); {abs|negative|sign|ceil|floor|rint}(<number>)
    {round|bround}(<number>, <small>); {ceil|floor}(<number>, <small>); {pow|atan2|hypot|log|nanvl}(<number>, <number>)
    {sqrt|cbrt|exp|expm1|ln|log2|log10|log1p|degrees|radians|isnan}(<number>)
    {sin|cos|tan|cot|sec|csc|asin|acos|atan|sinh|cosh|tanh}(<double>); {asinh|acosh|atanh}(<double>)
    {factorial|bin|hex|chr|bit_count}(<integral>); {shiftleft|shiftright|shiftrightunsigned|bit_get}(<integral>, <int>)
    <integral> {&|^} <integral>; width_bucket(<number>, <number>, <number>, <small>); {greatest|least}(<number>, <number>)
    conv({<numeric_text>|'ff'|'-zz'|'FFFFFFFFFFFFFFFFF'}, {2|10|16|36}, {2|10|-10|16|-16|37})
    {hash|xxhash64}({<number>|<text>|<time>|<interval>|<calendar>|<doubles>|<binary>}); {md5|sha1|crc32}(<text>)
    format_number(<number>, <small>)
    format_number(<number>, {'#,##0.00'|'0.#'|'#.##%'|'000'|'#,####'|'0.00E0'|'$#,###.00'|'#'|'.00'|'0.0\\u003B(0.0)'})
    format_string({'%d'|'%5d'|'%-5d.'|'%05d'|'%,d'|'%+d'|'%x'|'%#X'|'%#06x'|'%o'|'%(d'|'%,012d'|'%s'|'%b'}, <integral>)
    format_string({'%f'|'%.2f'|'%.0f'|'%10.1f'|'%,.3f'|'%e'|'%.1E'|'%.0e'|'%g'|'%.3g'|'%s'|'%08.2f'|'%+.20f'|'%(f'}, <double>)
    format_string({'%s'|'%.2f'|'%10s'|'%S'|'%.2s'|'%1$s %1$s'|'%s %<s'|'%%%n'|'%.2b'}, {<decimal>|<text>|<time>|<interval>|NULL})
    to_char({<decimal>|<int>|<small>|12.5|1234}, <number_format>)
    try_to_number({'1'|'012'|'1,234.5'|'$12.00'|'-12'|'12-'|'<12>'|' 1 2'|'.5'|'+1'|'12.'|'1234'|',234'|''}, <number_format>)
    {upper|lower|initcap|reverse|length|bit_length|ascii|soundex|trim|quote|url_encode|mask|hex|base64}(<text>)
    {substring|substr}({<text>|<text>}, <int>, <int>); {left|right|repeat}(<text>, <small>); {lpad|rpad}(<text>, <small>, <text>)
    {instr|locate|contains|startswith|endswith|find_in_set|levenshtein|btrim|ltrim|rtrim|replace}(<text>, <text>)
    locate({'a'|''|'b'}, <text>, <int>); levenshtein(<text>, <text>, <small>); {translate|replace}(<text>, <text>, <text>)
    {substring_index|split_part}(<text>, {','|'a'|'aa'|''|' '}, <small>); overlay(<text>, <text>, <small>, <small>)
    split(<text>, {''|','|' '|'a*'|'(?=b)'}, <small>); str_to_map(<text>, {','|' '}, {'b'|':'|''})
    <text> {like|ilike} {'%'|'_'|'a%'|'%b_'|'a_b'|'%a%a%'|'\\\\%\\\\_'|'%SS%'|'a\\\\\\\\b'|'a\\\\'}
    concat_ws(<text>, <texts>, <number>); concat(<text>, {<number>|<time>}); elt(<small>, <text>, <text>)
    hex({substring|left|right}(<binary>, <small>)); hex({lpad|rpad}(<binary>, <small>, <binary>))
    hex({reverse|trim|upper|make_valid_utf8}(<binary>)); {length|is_valid_utf8|base64|ascii}(<binary>)
    hex(encode(<text>, {'utf-8'|'US-ASCII'|'iso-8859-1'|'UTF-16'|'UTF-16LE'|'UTF-32'}))
    hex(decode(<binary>, {'utf-8'|'US-ASCII'|'iso-8859-1'|'UTF-16'|'UTF-16LE'|'UTF-32'}))
    hex({unhex|unbase64}({<text>|'YQ=='|'YQ='|'YQ'|'YQ==YQ=='|'F'}))
    hex(try_to_binary({<text>|'YQ=='|'YQ='|'YQ'|'YR=='|'Y Q=='}, {'base64'|'hex'|'utf-8'})); luhn_check({<numeric_text>|'18'})
    try_url_decode({<text>|'a+b%20'|'%E4%B8'|'%zz'|'%'|'%-1'})
    try_parse_url(<url>, {'HOST'|'PATH'|'QUERY'|'REF'|'PROTOCOL'|'FILE'|'AUTHORITY'|'USERINFO'}); try_parse_url(<url>, 'HOST')
    try_parse_url(<url>, 'QUERY', {'x'|'y'|'.'})
    {year|quarter|month|day|dayofweek|weekday|dayofyear|weekofyear|last_day|dayname|monthname|hour|minute|second}(<time>)
    extract({YEAR|YEAROFWEEK|MONTH|WEEK|DAY|DOW_ISO|HOUR|MINUTE|SECOND} FROM {<time>|<interval>|<calendar>})
    unix_micros(date_trunc({'YEAR'|'quarter'|'MM'|'WEEK'|'DAY'|'HOUR'|'MINUTE'|'SECOND'|'MILLISECOND'|'x'}, <time>))
    trunc(<time>, {'YEAR'|'quarter'|'MM'|'WEEK'|'DAY'}); months_between(<time>, <time>{|, false})
    {date_add|date_sub|add_months}(<time>, <int>); datediff(<time>, <time>); next_day(<date>, {'mo'|'TUE'|'Sunday'|' we'|'x'})
    <time> {+|-} {<interval>|<calendar>}; unix_micros(<ts> {+|-} {<interval>|<calendar>}); <time> - <time>
    try_{add|subtract}(<time>, {<interval>|INTERVAL 300000 YEAR}); <interval> {*|/} <number>; <micros> {+|-|/} <micros>
    <calendar> {*|/} {<small>|0.5D|2.5D}; {abs|negative|sign}(<interval>)
    timestampadd({YEAR|QUARTER|MONTH|WEEK|DAY|HOUR|MINUTE|SECOND|MICROSECOND}, {<small>|24|1440}, <time>)
    timestampdiff({YEAR|QUARTER|MONTH|WEEK|DAY|HOUR|SECOND|MILLISECOND}, <time>, <time>)
    {unix_seconds|unix_millis|unix_micros|unix_timestamp|to_unix_timestamp}(<time>); from_unixtime(<integral>)
    {timestamp_seconds|timestamp_seconds|timestamp_millis}(<number>); {from_utc_timestamp|to_utc_timestamp}(<time>, <zone>)
    convert_timezone(<zone>, <zone>, <time>); date_format({<ntz>|<date>}, 'yyyy-MM-dd HH:mm z')
    {to_date|to_timestamp|to_timestamp_ntz|to_timestamp_ltz|try_to_timestamp}({<time>|<datetime_text>}{|, 'yyyy-MM-dd'})
    make_date({2024|0|-1|10000}, <small>, {1|29|31}); make_timestamp(<date>)
    {make_timestamp|try_make_timestamp}(2024, {3|11}, {3|10|31}, {1|2|24}, 30, {0|59.9999999|60|60.5|-1}{|, <zone>})
    {make_interval|make_dt_interval|make_ym_interval}(<int>, <int>); to_json(array({<ts>|<ntz>})); to_csv(struct(<ts>))
    sequence(<small>, <small>{|, <small>}); sequence(<date>, DATE '2024-04-01', INTERVAL {400 YEAR|5000 MONTH})
    sequence(TIMESTAMP '2024-03-09 02:30:00', TIMESTAMP '2024-03-11 02:30:00', INTERVAL {1 DAY|12 HOUR|25 HOUR})
    sequence(DATE '2024-{01-31|11-02}', DATE '2024-11-05', INTERVAL {3 MONTH|100 DAY|2000 HOUR})
    {array_distinct|array_max|array_min|sort_array|array_sort|reverse|array_compact|size}({<ints>|<doubles>|<texts>})
    {array_union|array_intersect|array_except|arrays_overlap|concat|arrays_zip}({<ints>|<doubles>}, {<ints>|<doubles>})
    {array_contains|array_position|array_remove|array_append|array_prepend}(<doubles>, <double>); sort_array(<doubles>, false)
    {element_at|try_element_at|get|array_repeat}(<ints>, <small>); {slice|array_insert}(<ints>, <small>, <small>)
    array_join(<texts>, <text>{|, '?'}); flatten(array(<ints>, <ints>)); array_distinct(array(<doubles>, <doubles>))
    map(<double>, 1, <double>, 2); map_from_arrays(<doubles>, <doubles>); map_concat(<map>, <map>)
    {element_at|map_contains_key}(<map>, <number>); element_at(map(0D, 1, double('NaN'), 2), <double>)
    """
)
AGGREGATE_TEMPLATES = split_items(
    """
    {sum|avg|try_sum|try_avg|min|max|median|count|approx_count_distinct}(x); sort_array({collect_set|collect_list}(x))
    {stddev|var_pop|skewness|kurtosis}(x); mode(x, true); mode() WITHIN GROUP (ORDER BY x{| DESC})
    {regr_avgx|regr_avgy|regr_count|regr_slope|regr_intercept|regr_r2|regr_sxx|covar_samp|corr}({x, y|y, x})
    percentile(x, {0|0.1|0.5|0.99|array(0.25, 0.7, 1)}{|, abs(y)|, abs(y) * 1000000000L})
    {percentile_cont|percentile_disc}({0|0.3|0.5|1}) WITHIN GROUP (ORDER BY x{| DESC})
    percentile_approx(x, {0.1|0.5|array(0, 0.75, 1)})
    """
)


def expand_template(random: Random, template: str) -> str:
    template = re.sub(r"\{([^{}]*)\}", lambda match: random.choice(match[1].split("|")), template)
    return re.sub(r"<([a-z_]+)>", lambda match: random.choice(ARGUMENTS[match[1]]), template)


def generate_function_call(random: Random) -> tuple[str, str]:
    template = random.choice(TEMPLATES)
    return template, expand_template(random, template)


def generate_aggregate_call(random: Random) -> tuple[str, str]:
    template = random.choice(AGGREGATE_TEMPLATES)
    values = random.choice(
        [
            ARGUMENTS["int"],
            ARGUMENTS["small"],
            ARGUMENTS["decimal"][:8],
            ARGUMENTS["double"][:10],
            ARGUMENTS["double"][:2],
            ARGUMENTS["long"],
        ]
    )
    rows = ", ".join(
        f"({random.choice(values)}, {random.choice(ARGUMENTS['small'])})" for _ in range(random.randint(1, 6))
    )
    return template, f"(SELECT {expand_template(random, template)} FROM VALUES {rows} t(x, y))"
