"""The words by which exports, in the common languages, say what a column or a row holds."""

import re
import unicodedata
from functools import lru_cache


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """Lower-case words without accents or punctuation: "$TagName" is "tag name"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:200])
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced)).lower()
    return " ".join(re.findall(r"[^\W_]+", plain))


class Term:
    """A family of headings. `text in term` ignores case, accents, punctuation and brackets."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern.replace(" ", " ?"))

    def __contains__(self, text: str) -> bool:
        bare = re.sub(r"(?<=.)[(\[].*", "", text[:200])
        return self._pattern.fullmatch(folded(bare)) is not None


_TIME = (
    "time|date|stamp|zeit|datum|uhrzeit|stempel|fecha|hora|heure|temps|horodatage|ora|tijd|tiempo"
    "|epoch|время|дата|时间|日期|時間|時刻|日時|时刻"
)
TIME = Term(
    f"(ip trend |utc |local |event |sample |source |server |unix |start |log |record |pc |采样)?"
    f"({_TIME}|t stamp|ts|dt|utc|data hora|data ora)( (and |und |y |et )?({_TIME}))*"
    "( (utc|gmt|local|string|ms|s|us|ns|start|戳))?"
)
_VALUE = "value|val|reading|wert|messwert|valor|valeur|valore|waarde|значение|值|数值|测点值|値"
VALUE = Term(
    f"(ip trend |ip input |var |tag |process |float |num |numeric |raw )?({_VALUE})s?( y)?"
)
VALUE_OF_SORTS = Term(f"avg|average|mean|mittelwert|result|pv|data|.*\\s({_VALUE})")
TAG = Term(
    "((pi |var |data )?(tag|point|signal|variable|parameter|item|channel|sensor|metric|attribute)s?"
    "( (name|id|path|index|no|code))?|(var |display |point |field )?name|field|node id|kks"
    "|data source|messstelle|etiqueta|тег|测点|测点名|测点名称|测点编码|点名|位号|标签|标签名)"
)
TAG_OF_SORTS = Term("id|source|path|key|series|measurement|topic|address")
UNIT = Term(
    "(eng |engineering |tag |value )?(units?|uom|eu|egu)( of measure(ment)?)?"
    "|einheit(en)?|unidad(es?)?|unites?|unita|单位|単位"
)
DESCRIPTION = Term(
    "(tag |point |long )?(desc|descr|description|descriptor|designation)s?"
    "|beschreibung|bezeichnung|descripcion|descricao|描述|测点描述|说明"
)
REMARK = Term("comments?|remarks?|notes?|annotations?|operator|shift|kommentar|bemerkung(en)?|备注")
CONDITION = Term(".*(mode|state|batch|lot|phase|product|grade|recipe|fuel)( (id|no|name))?")
ROW_NUMBER = Term("|index|idx|row|no|nr|id|record|row (no|id|number)|unnamed 0|index level 0|序号")
_ASSET = (
    "asset|unit|turbine|wtg|machine|device|equipment|plant|site|station|engine|pump|heater|block"
    "|line|train|compressor|motor|aggregat|boiler|mill|fan|generator|inverter|anlage|机组|设备"
)
ASSET = Term(f"(wind )?({_ASSET})( (id|no|nr|name|number))?")
ASSET_NUMBER = Term(f"asset|unit|(wind )?({_ASSET}) (id|no|nr|name|number)")

_QUALITY = (
    "quality|qual|q|qlevel|qstatus|status|confidence|validity|valid|questionable|flags?|qualitat"
    "|qualite|integrity|calidad|质量|品质|状态"
)
QUALITY = Term(f"(ip trend |ip |opc |opc ua |ua |data |value )?({_QUALITY})( (code|detail|flag))?")
QUALITY_SUFFIX = re.compile(f"(.+?) (opc ?)?({_QUALITY})( code)?")
GOOD = Term("(good|ok|okay|valid|normal|gut|bon|bueno|好|良好|正常|好点)(\\s.*)?|g")
FAILURE = Term(
    ".*(bad|uncertain|suspect|questionable|doubt|fail|err|invalid|timeout|no data|shutdown|range"
    "|configure|connect|comm|scan off|created|offline|service|stale|schlecht|坏).*"
    "|n a|na|nan|null|none|b|u|"
)

OFFSET = Term(
    "(utc |gmt |tz |time zone |zone |time )?offset( (from )?(utc|gmt))?( (h|hours|min|minutes))?"
    "|time zone|tz|zone|zeitzone|时区"
)
DATE_PARTS = (Term("year|yyyy|jahr|年"), Term("month|monat|月"), Term("day|tag|日"))
HOUR_PART = Term("hours?|hr|hh|stunde|时")
MINUTE_PART = Term("minutes?|min|分")
SECOND_PART = Term("seconds?|sec|秒")
MILLISECOND_PART = Term("milli seconds?|millis|millitm|m secs?|ms|毫秒")

_UNIT_WORD = (
    r"[kmgµμunhcd]?(?:w|wh|va|var|varh|v|a|pa|bar|j|g|l|m|s|hz|n|nm|t|ohm|lb|lbs|lbm|btu|pph|cal)"
    r"|(?:psi|bar|[km]?pa)[agd]?|(?:deg(?:rees?)?|[°º])\.? ?[cfk]?|[cfk]|celsius|fahrenheit|kelvin"
    r"|h|hr|hour|min|sec|d|day|rpm|upm|ppm|ppb|pct|percent|ph|db|amps?|volts?|mils?|in|inch|ft"
    r"|gpm|gal|[sa]?cfm|tph|kph|tons?|mmbtu|atm|torr|(?:in|mm)\.? ?(?:hga?|h2o|wc|wg|ws)|pu|u|1"
    r"|kgf|rad|mol|vol|rms|pk|abs"
)
_UNIT = re.compile(rf"(?i)(?:{_UNIT_WORD})\^?[23²³]?(?:[/·* ](?:{_UNIT_WORD})\^?[23²³]?){{0,3}}")


def is_unit(text: str) -> bool:
    """Whether text reads as an engineering unit, such as "t/h", "[°C]" or "DEG F"."""
    bare = text.strip("[]() ")
    if not 0 < len(bare) <= 16 or bare.isdigit():
        return False
    marked = len(bare) <= 8 and any(sign in bare for sign in "%‰°℃℉²³Ω")
    return marked or _UNIT.fullmatch(bare) is not None


def unit_key(unit: str) -> str:
    """The same for the common spellings of one unit."""
    plain = unicodedata.normalize("NFKC", unit).lower()
    return re.sub(r"deg(rees?)?|[°º\s^._]", "", plain).replace("hr", "h")
