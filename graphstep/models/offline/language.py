"""The little that the offline model knows of English and Chinese."""

from __future__ import annotations

import re

_FILLER = """a about also am an and any are as at be by can could current do does for from get give
given has have how i if in into is it its like look me much my need now of on one or our please
return returns s so some such tell than that the their then there this to today tool up us use
using want was we what when where which who will with would you your"""
_STOP_WORDS = frozenset(_FILLER.split())

# A word that a tool's name or a schema's choice may use, and what people say for it.
_MEANINGS = {
    "weather": r"天气|气温|温度|温差|下雨|\b(temperature|forecast|rain(ing|y)?|sunny|warm(er)?"
    r"|cold(er)?|hot(ter)?|umbrella)\b",
    "refund": r"退款|退钱|退货|\b(money back|reimburse)",
    "order": r"订单|快递|物流|\b(parcel|package|delivery)\b",
    "coupon": r"优惠券|\bvoucher",
    "search": r"搜索|查找|\b(find|google)\b",
    "email": r"发邮件|\bmail\b",
    "send": r"发送",
    "delete": r"删除|\bremove\b",
    "shell": r"\b(run|execute) `",
    "glob": r"\*\.\w",
    "time": r"几点|时间",
    "calculate": r"计算|\bcompute\b|\d\s*[+*/×÷^]\s*[\d(]|\d\s+-\s+[\d(]|\d (plus|minus|times) \d",
    "add": r"加上|\b(plus|sum)\b|\d\s*\+\s*\d",
    "subtract": r"减去|\bminus\b",
    "multiply": r"乘|\b(times|product of)\b|\d\s*[*×]\s*\d",
    "divide": r"除以|\d\s*[/÷]\s*\d",
    "billing": r"发票|扣款|扣费|账单|\b(invoice|charge|payment|refund)",
    "technical": r"报错|错误|崩溃|\b(error|crash|bug)",
    "high": r"紧急|\b(urgent|asap|immediately)",
    "positive": r"喜欢|满意|\b(love|great|excellent|good)\b",
    "negative": r"讨厌|失望|\b(hate|terrible|awful|bad|broken)\b",
}
_CITIES = re.compile(
    r"上海|北京|深圳|广州|杭州|成都|南京|武汉|西安|香港|东京|伦敦|巴黎|纽约|旧金山"
    r"|(?<![a-z])(?:shanghai|beijing|shenzhen|guangzhou|hangzhou|tokyo|london|paris|berlin"
    r"|new york|san francisco|sf|nyc)(?![a-z])",
    re.IGNORECASE,
)
_PROPER = r"[A-ZÀ-Þ][a-zß-ÿ]+(?: [A-ZÀ-Þ][a-zß-ÿ]+)*"
_PLACES = re.compile(
    rf"\b(?:in|for|at|to|from|than|and|about) ({_PROPER})"
    r"|\b(?:weather|temperature|forecast) (?:like )?(?:in|for) (?!the\b)([a-z]+)"
    r"|(?:^|[，。和与查问下])(?:今天|明天|现在)?([^\W\da-zA-Z查问下和与]{2,4}?)"
    r"(?:今天|明天|现在)?的?(?:天气|气温)"
)
_NOT_PLACES = re.compile(
    r"Celsius|Fahrenheit|English|Chinese|\w+day|tomorrow|今天|明天|现在"
    r"|^(\w+uary|March|April|May|June|July|August|\w+ber)$"
)
_EMAIL = r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\[REDACTED_EMAIL\]"
_URL = r"https?://[!-~]*[\w/]"
_DATE = r"\d{4}-\d\d-\d\d"
_CODE = r"(?<![A-Za-z0-9])[A-Za-z]{1,5}-?\d{2,}[A-Za-z0-9]*"
_PHONE = r"\+?\d(?:[ -]?\d){8,}"
_NUMBER = r"(?<![\d.])(?:(?<![\w)])-)?(?:\d{1,3}(?:,\d{3})+|\d{1,30})(?:\.\d+)?"
_THEN = re.compile(r"(?i),? ?\b(?:and )?then\b,? ?|，?然后")
_BAD_NEWS = re.compile(
    r"(?i)(?<!not )(?<!no )\b(blocked|banned|denied|blacklisted|forbidden)\b|\bis on the blacklist"
    r"|\bnot allowed\b|\bdid not work\b|\bno rule for\b|\bstill need\b"
)
_MOST_STEPS = 8
_OPERATOR_WORDS = {
    "+": r"\bplus\b|加上?",
    "-": r"\bminus\b|减去?",
    "*": r"\btimes\b|\bmultiplied by\b|乘以?|×|(?<=\d) ?x ?(?=\d)",
    "/": r"\bdivided by\b|除以|÷",
    "**": r"\^",
}


def is_chinese(text: str) -> bool:
    return re.search(r"[一-鿿]", text) is not None


def words(text: str) -> set[str]:
    """The stems of the words that carry meaning. `getWeather` and `get_weather` are split."""
    found = (word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text))
    runs = re.findall(r"[一-鿿]{2,}", text)
    pairs = {run[index : index + 2] for run in runs for index in range(len(run) - 1)}
    return {_stem(word) for word in found if word not in _STOP_WORDS} | pairs


def meanings(text: str) -> set[str]:
    """A text's words, with those that it implies. Addresses and ids imply nothing."""
    prose = re.sub(f"{_EMAIL}|{_URL}|{_DATE}|{_CODE}", " ", text, flags=re.ASCII)
    lowered = prose.lower()
    implied = {_stem(word) for word, said in _MEANINGS.items() if re.search(said, lowered)}
    return words(prose) | implied


def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(ations?|ators?|ated?|ates|ing|ies|ied|ed|es|e|y|s)$", "", word)


def places(text: str) -> list[str]:
    found = {match.start(): match[0] for match in _CITIES.finditer(text)}
    for match in _PLACES.finditer(text):
        name = match[match.lastindex or 0]
        if not _CITIES.search(name) and not _NOT_PLACES.search(name):
            found[match.start(match.lastindex or 0)] = name
    return _unique(
        [found[start].title() if len(found[start]) > 3 else found[start] for start in sorted(found)]
    )


def origins(text: str) -> list[str]:
    return [place for place in places(text) if re.search(f"(?i)(from |从){re.escape(place)}", text)]


def destinations(text: str) -> list[str]:
    starts = origins(text)
    return [place for place in places(text) if place not in starts]


def codes(text: str) -> list[str]:
    """Ids such as `B123`, or failing those a number marked as one: `#42`, `order 42`."""
    prose = re.sub(f"{_EMAIL}|{_URL}", " ", text, flags=re.ASCII)
    found = re.findall(_CODE, prose) or re.findall(
        r"(?i)(?:#|\b(?:order|id|ticket|user|customer|account) |订单号? ?)(\d+)", prose
    )
    return _unique([code.upper() for code in found])


def emails(text: str) -> list[str]:
    return _unique(re.findall(_EMAIL, text, flags=re.ASCII))


def urls(text: str) -> list[str]:
    return _unique(re.findall(_URL, text, flags=re.ASCII))


def dates(text: str) -> list[str]:
    return _unique(re.findall(_DATE, text))


def phones(text: str) -> list[str]:
    return _unique(re.findall(_PHONE, re.sub(_DATE, " ", text)))


def paths(text: str) -> list[str]:
    prose = re.sub(f"{_EMAIL}|{_URL}", " ", text, flags=re.ASCII)
    return _unique(re.findall(r"(?<![\w./-])[\w./-]*\w\.[a-z]{1,5}\b", prose, flags=re.ASCII))


def symbols(text: str) -> list[str]:
    """Words in capitals, such as a stock's or a currency's."""
    return _unique(re.findall(r"(?<![\w\[])[A-Z]{2,5}\b", text, flags=re.ASCII))


def numbers(text: str) -> list[float]:
    """The quantities in a text. Digits in an id, a date, a card or an address are none."""
    prose = re.sub(f"{_EMAIL}|{_URL}|{_DATE}|{_CODE}|{_PHONE}", " ", text, flags=re.ASCII)
    for code in codes(text):
        prose = re.sub(rf"\b{re.escape(code)}\b", " ", prose, count=1, flags=re.ASCII)
    return [float(found.replace(",", "")) for found in re.findall(_NUMBER, prose, flags=re.ASCII)]


def expressions(text: str) -> list[str]:
    for operator, said in _OPERATOR_WORDS.items():
        text = re.sub(said, f" {operator} ", text, flags=re.IGNORECASE)
    runs = re.findall(r"[-(\d][\d.()+*/% -]*", re.sub(f"{_DATE}|{_CODE}", ";", text))
    tidy = (" ".join(run.split()).rstrip(". ") for run in runs)
    return _unique([run for run in tidy if re.search(r"[\d)] ?[-+*/%]+ ?[-\d(]", run)])


def own_name(text: str) -> str | None:
    """The name by which a speaker introduces themselves."""
    match = re.search(
        rf"(?:\bI am|\bI['’]m) ({_PROPER})\b|(?i:\bmy name is|\bcall me) ({_PROPER}|\w+)"
        r"|我(?:叫|是(?!想|要|来|不|说))\s*((?!谁|什么)[^\W\d]{1,12})",
        text,
    )
    return match[match.lastindex or 0] if match else None


def names(text: str) -> list[str]:
    """Proper names: the speaker's own, or else capitalised words that begin no sentence."""
    own = own_name(text)
    return [own] if own else _unique(re.findall(rf"(?<=[\w,:] ){_PROPER}\b", text))


def quoted(text: str) -> list[str]:
    found = re.findall(r'"([^"]+)"|“([^“”]+)”|`([^`]+)`|(?<!\w)\'([^\']+)\'(?!\w)', text)
    return ["".join(groups) for groups in found]


def patterns(text: str) -> list[str]:
    return quoted(text) or _unique(re.findall(r"[\w/*]{0,99}\*[\w/*.]*\w", text))


def steps(text: str) -> list[str]:
    """The parts of a request: its sentences, and whatever follows a "then"."""
    sentences = re.split(r"(?<=[.!?])\s+|(?<=[。！？])", text)
    parts = (part.strip() for sentence in sentences for part in _THEN.split(sentence))
    return [part[0].upper() + part[1:] for part in parts if part][:_MOST_STEPS]


def stages(text: str) -> list[str]:
    """A request as far as each "then", and last the whole of it."""
    ends = [then.start() for then in _THEN.finditer(text)][:_MOST_STEPS]
    return [*(text[:end] for end in ends), text]


def definitions(text: str) -> dict[str, str]:
    """Lines such as `- name: what it is for`."""
    return dict(re.findall(r"(?m)^ *[-*] ([\w-]+): +(.+)", text))


def reports(text: str) -> dict[str, str]:
    """Lines after the first such as `researcher: what it found`."""
    return dict(re.findall(r"\n([\w-]+): +(.+)", text))


def bad_news(text: str) -> str | None:
    """The last sentence that tells of a refusal or a failure."""
    sentences = reversed(re.split(r"(?<=[.!?])\s+|(?<=[.!?]”)\s+(?=[A-Z])", text))
    return next((sentence for sentence in sentences if _BAD_NEWS.search(sentence)), None)


def clip(text: str, length: int) -> str:
    """On one line, and no longer than `length`."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def _unique(items: list[str]) -> list[str]:
    return list(dict.fromkeys(items))
