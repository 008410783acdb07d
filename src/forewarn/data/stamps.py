"""Reads a column of stamps block by block, and settles its date order on all rows at the end."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from forewarn.arrays import DAY, HOUR, MINUTE, SECOND, Flags, Floats, Integers, Stamps
from forewarn.data import dates
from forewarn.data.cells import as_text, in_calendar
from forewarn.data.clock import distinct_stamps, usual_step
from forewarn.data.dates import Day, read_day
from forewarn.data.findings import Findings, listed, quoted
from forewarn.data.options import ReadOptions, option_hint
from forewarn.errors import DataError

MISSING = np.iinfo(np.int64).min

_EXCEL_EPOCH = 25569  # Days from Excel's day 0 to 1970.
_SERIAL_DAYS = (25569.0, 80000.0)
_EPOCH_SECONDS = (3e8, 4.2e9)  # 1979 to 2103.
_DATE_DIGITS = (19700101, 21001232)
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T])[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?")
_FIRST, _LAST = dates.FIRST_DAY * DAY, dates.LAST_DAY * DAY
_ENOUGH_BLOCKS = 8
_MOST_CLOCKS = 200_000
_ORDER_IN_WORDS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}


class UnclearDateOrder(DataError):
    """The dates fit several orders. Other files of the same recording may settle it."""


def stamps_of_numbers(numbers: Floats) -> tuple[Stamps, Flags]:
    """Stamps written as numbers, and which are UTC. The forms' magnitudes do not overlap."""
    stamps = np.full(len(numbers), MISSING)
    utc = np.zeros(len(numbers), bool)
    for per_second in (1, 1e3, 1e6, 1e9):
        low, high = (per_second * bound for bound in _EPOCH_SECONDS)
        these = (low <= numbers) & (numbers < high)
        stamps[these] = np.round(numbers[these] * (SECOND / per_second))
        utc |= these
    for shift in (1, 1e2, 1e4, 1e6):
        these = (_DATE_DIGITS[0] * shift <= numbers) & (numbers < _DATE_DIGITS[1] * shift)
        if these.any():
            digits = pl.Series(numbers[these] * (1e6 / shift)).cast(pl.Int64).cast(pl.String)
            parsed = digits.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)
            stamps[these] = _physical(parsed)
    these = (_SERIAL_DAYS[0] <= numbers) & (numbers < _SERIAL_DAYS[1])
    if these.any():
        days = numbers[these] - _EXCEL_EPOCH
        # Written with few decimals, a day number misses its whole second by up to half of one.
        slack = next((0.51 / 10**n for n in range(5, 9) if _has_decimals(numbers[these], n)), 0)
        whole = np.round(days * 86400) / 86400
        days = np.where(abs(days - whole) <= slack, whole, days)
        stamps[these] = np.round(days * (DAY / 1000)).astype(np.int64) * 1000
    return stamps, utc


def _has_decimals(numbers: Floats, decimals: int) -> bool:
    return bool((abs(np.round(numbers, decimals) - numbers) < 2e-11).all())


def as_floats(column: pl.Series) -> Floats:
    """The cells that are bare numbers, with either decimal mark."""
    if not column.dtype.is_numeric():
        column = as_text(column).str.strip_chars().str.replace(",", ".", literal=True)
    return column.cast(pl.Float64, strict=False).to_numpy()


def with_clock(date: pl.Series, clock: pl.Series) -> pl.Series:
    """Join a column of dates and one of times of day, either of which Excel may have padded."""
    date = date.str.replace(r"[ T]00:00:00(\.0+)?$", "")
    serial = pl.Series(as_floats(date)).cast(pl.Int32, strict=False)
    is_serial = serial.is_between(*_SERIAL_DAYS).fill_null(False)
    if is_serial.any():
        days = serial.clip(*map(int, _SERIAL_DAYS)) - _EXCEL_EPOCH
        date = days.cast(pl.Date).cast(pl.String).zip_with(is_serial, date)
    return date + " " + clock.str.replace(r"^1899-12-3[01] ", "")


def _physical(column: pl.Series) -> Stamps:
    stamps = column.to_physical().fill_null(MISSING).to_numpy()
    if len(stamps) and not _FIRST <= stamps.min() <= stamps.max() <= _LAST:
        return np.where((stamps >= _FIRST) & (stamps <= _LAST), stamps, MISSING)
    return stamps


class StampReader:
    def __init__(self, numeric: bool = False) -> None:
        """`numeric` says that the column holds epoch counts, day numbers or bare digits."""
        self._numeric = numeric
        self._days: list[Day] = []
        self._number_of: dict[str, int] = {}
        self._blocks: list[tuple[Stamps, Integers | None]] = []
        self._clocks = pl.DataFrame(schema={"of_day": int, "ahead": int, "clock": str})
        self._iso = True
        self._zoned: dict[bool, object] = {}  # An example of each kind of stamp that was seen.
        self._offsets: set[int] = set()
        self._interval = False
        self.zone: str | None = None
        """The zone that the stamps themselves gave; "UTC" for offsets."""
        self.order: str | None = None
        """The date order, if the dates proved it."""

    def add(self, column: pl.Series, later_by: Integers | None = None) -> Flags:
        """Take a block, and return which cells are stamps. Only those are kept."""
        days = None
        if column.dtype in (pl.Datetime, pl.Date):
            zone = getattr(column.dtype, "time_zone", None)
            self.zone = zone
            self._zoned[bool(zone)] = "a typed stamp"
            if column.dtype != pl.Datetime("us", zone):
                column = in_calendar(column).cast(pl.Datetime("us", zone))
            stamps = _physical(column)
        elif self._numeric:
            stamps, utc = stamps_of_numbers(as_floats(column))
            self._see_zones(column, utc, stamps != MISSING)
            if column.dtype == pl.String and (rest := stamps == MISSING).any():
                days = np.full(len(stamps), -1)
                stamps[rest], days[rest] = self._read_text(column.filter(rest))
        else:
            text = as_text(column)
            stamps, days = self._read_iso(text) or self._read_text(text)
        valid: Flags = stamps != MISSING
        if later_by is not None:
            stamps = stamps + later_by
        keep = slice(None) if valid.all() else valid
        self._blocks.append((stamps[keep], None if days is None else days[keep].astype(np.int32)))
        return valid

    def _read_iso(self, text: pl.Series) -> tuple[Stamps, None] | None:
        """The commonest form has a parser ten times as fast."""
        if self._iso and len(text) and (match := _ISO.fullmatch(text[0] or "")):
            form = f"%Y-%m-%d{match[1]}%H:%M:%S{'%.f' if match[2] else ''}"
            parsed = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
            if not parsed.has_nulls() and (stamps := _physical(parsed)).min() != MISSING:
                self._zoned.setdefault(False, text[0])
                return stamps, None
        self._iso = False
        return None

    def _read_text(self, cells: pl.Series) -> tuple[Stamps, Integers]:
        """Microseconds after each cell's midnight, and the number of its date in `_days`."""
        text = cells.fill_null("")
        sample = text.gather_every(len(text) // 50 + 1)
        if not sample.str.contains(":", literal=True).any():
            text = text.str.strip_chars().str.replace(
                dates.CLOCK_WITHOUT_COLONS, "${1}${2}:${3}:${4}${5}"
            )
        elif sample.str.contains(dates.INTERVAL_END).any():
            self._interval = True
            text = text.str.replace(dates.INTERVAL_END, "${1}")
        clock = re.sub(r"\?P<\w+>", "?:", dates.CLOCK)
        split = text.to_frame("text").select(
            day=pl.col("text").str.replace(clock, " "),
            clock=pl.col("text").str.extract(clock, 0).fill_null("0:00"),
        )
        day_texts, which_day = _distinct(split["day"])
        numbers = np.array([self._number(day) for day in day_texts], np.int64)
        known = [self._days[number] if number >= 0 else None for number in numbers]
        of_day, ahead = self._look_up(split["clock"])
        named = [MISSING if day is None or day.ahead is None else day.ahead for day in known]
        ahead = np.where(ahead == MISSING, np.array(named, np.int64)[which_day], ahead)
        days = numbers[which_day]
        valid, zoned = (days >= 0) & (of_day != MISSING), ahead != MISSING
        stamps = np.where(valid, of_day - np.where(zoned, ahead, 0), MISSING)
        self._offsets.update(pl.Series(ahead[valid & zoned]).unique())
        if not valid.all() and not self._numeric:  # Excel shows some dates as day numbers.
            serial = as_floats(cells.filter(~valid))
            serial = np.where(serial < _SERIAL_DAYS[1], serial, np.nan)
            stamps[~valid], days[~valid] = stamps_of_numbers(serial)[0], -1
        self._see_zones(cells, zoned, valid)
        return stamps, days

    def _look_up(self, clocks: pl.Series) -> tuple[Integers, Integers]:
        """Times of day come back every day, so each is parsed once."""
        known = self._clocks if self._clocks.height < _MOST_CLOCKS else self._clocks.clear()
        found = clocks.to_frame().join(known, "clock", "left", maintain_order="left")
        if found["of_day"].has_nulls():
            new = clocks.filter(found["of_day"].is_null()).unique()
            self._clocks = known = pl.concat([known, _read_clocks(new)])
            found = clocks.to_frame().join(known, "clock", "left", maintain_order="left")
        return found["of_day"].to_numpy(), found["ahead"].to_numpy()

    def _number(self, text: str) -> int:
        if text not in self._number_of:
            if (day := read_day(text)) is None:
                return -1
            self._number_of[text] = len(self._days)
            self._days.append(day)
        return self._number_of[text]

    def _see_zones(self, cells: pl.Series, zoned: Flags, valid: Flags) -> None:
        for kind, these in ((True, valid & zoned), (False, valid & ~zoned)):
            if these.any():
                self._zoned.setdefault(kind, cells[int(these.argmax())])

    def settle(
        self, options: ReadOptions, findings: Findings, proven: Collection[str] = ()
    ) -> Stamps:
        """All the stamps that were kept. `proven` are the orders that other columns proved."""
        self._check_zones(options)
        if True in self._zoned:
            self.zone = self.zone or "UTC"
        if self._interval:
            findings.say("Stamps are intervals, and the start of each counts.")
        order = self._settle_order(options.date_order, findings, set(proven))
        return self._stamps(order)

    def _check_zones(self, options: ReadOptions) -> None:
        if len(self._zoned) > 1:
            raise DataError(
                f"Some stamps have a zone and some do not ({listed(self._zoned.values())}). "
                "Export them all in one way."
            )
        if len(self._offsets) > 6:
            raise DataError(
                f"The stamps, such as {quoted(self._zoned[True])}, end in many different offsets. "
                "If they are intervals, export the start of each alone."
            )
        unclear = next((day.unclear_zone for day in self._days if day.unclear_zone), None)
        if unclear and options.timezone is None:
            raise DataError(
                f"The zone {unclear} in the stamps means different things around the world. "
                f"Give {option_hint('timezone', 'America/Chicago')} or the like."
            )

    def _stamps(self, order: str, blocks: int | None = None) -> Stamps:
        starts = np.array([*(d.starts.get("", d.starts.get(order)) for d in self._days), 0])
        parts = [s if days is None else s + starts[days] for s, days in self._blocks[:blocks]]
        return np.concatenate([np.empty(0, np.int64), *parts])

    def _settle_order(self, given: str | None, findings: Findings, proven: set[str]) -> str:
        open_days = [day for day in self._days if "" not in day.starts]
        if not open_days:
            return ""
        if given:
            if misfit := next((day for day in open_days if given not in day.starts), None):
                raise DataError(
                    f"The date {quoted(misfit.text)} is not {_ORDER_IN_WORDS[given]}. "
                    f"Check {option_hint('date_order', given)}."
                )
            return given
        fitting = [o for o in _ORDER_IN_WORDS if all(o in day.starts for day in open_days)]
        if not fitting:
            misfits = (next(d for d in open_days if o not in d.starts) for o in ("dmy", "mdy"))
            raise DataError(
                f"The dates mix day-first and month-first order ({listed(d.text for d in misfits)})"
                ". Export them again in one format; no --date-order fits all."
            )
        self._refuse_half_converted(open_days)
        order, why = self._choose(fitting, open_days, proven)
        if why is not None:
            self.order = order
            findings.say(f"Dates are {_ORDER_IN_WORDS[order]}{why}.")
        return order

    def _choose(
        self, fitting: list[str], days: list[Day], proven: set[str]
    ) -> tuple[str, str | None]:
        """The order and the reason for it; no reason if the order makes no difference."""
        if len({tuple(day.starts[order] for day in days) for order in fitting}) == 1:
            return fitting[0], "" if len(fitting) == 1 else None
        if len(proven) == 1 and proven <= set(fitting):
            return proven.pop(), ""
        if len(unbroken := [order for order in fitting if self._runs_on(order)]) == 1:
            return unbroken[0], ", since only then do the rows run on through midnight"
        if "ymd" in fitting and not any("-" in day.text for day in days):
            return self._choose([order for order in fitting if order != "ymd"], days, proven)
        if "dmy" in fitting and all(day.text.count(".") >= 2 for day in days):
            return "dmy", ", as is usual with points between them"
        hints = " or ".join(option_hint("date_order", order) for order in fitting)
        raise UnclearDateOrder(
            f"The order of day and month cannot be told from dates such as {quoted(days[0].text)}. "
            f"Give {hints}."
        )

    def _runs_on(self, order: str) -> bool:
        """Whether rows a few hours apart at most pass half of the changes of date smoothly."""
        stamps = distinct_stamps(self._stamps(order, _ENOUGH_BLOCKS))
        step = usual_step(stamps)
        jumps = np.diff(stamps)[np.diff(stamps // DAY) > 0]
        smooth = int((jumps <= max(3 * step, HOUR)).sum())
        return 0 < step <= 4 * HOUR and 2 * smooth >= max(len(jumps), 1)

    def _refuse_half_converted(self, open_days: list[Day]) -> None:
        """Excel in another locale swaps day and month where it can, and leaves the rest as text."""
        evident = [day for day in self._days if "" in day.starts]
        day_of_month = [np.datetime64(day.starts[""], "us").item().day for day in evident]
        only_one_way = all(not {"dmy", "mdy"} <= set(day.starts) for day in open_days)
        if evident and max(day_of_month) <= 12 and only_one_way:
            raise DataError(
                f"The dates come in two formats ({listed([evident[0].text, open_days[0].text])}), "
                "as when Excel has swapped day and month in some. Use the file as it was "
                "exported, or state its order with --date-order if no date is swapped."
            )


def _distinct(column: pl.Series) -> tuple[pl.Series, Integers]:
    """The distinct cells, and each cell's place among them."""
    runs = column.rle().struct.unnest()
    distinct = runs["value"].unique(maintain_order=True)
    places = runs["value"].cast(pl.Enum(distinct)).to_physical().to_numpy()
    return distinct, np.repeat(places.astype(np.int64), runs["len"].to_numpy())


def _read_clocks(clocks: pl.Series) -> pl.DataFrame:
    """Microseconds after midnight, and ahead of UTC; either may be MISSING."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    half = pl.coalesce("after", "before").str.to_lowercase()
    afternoon = half.is_in(["p", "下午", "午後", "오후"])
    hour = number("hour")
    hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * afternoon)
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    of_day = hour * HOUR + number("minute") * MINUTE + number("second") * SECOND + fraction
    possible = (of_day <= DAY) & (number("minute") < 60) & (number("second") <= 60)
    ahead = number("ahead") * HOUR + number("ahead_minutes") * MINUTE
    zoned = pl.col("utc").is_not_null() | pl.col("sign").is_not_null()
    read = (
        clocks.str.extract_groups(dates.CLOCK)
        .struct.unnest()
        .select(
            of_day=pl.when(possible).then(of_day),
            ahead=pl.when(pl.col("sign") == "-").then(-ahead).when(zoned).then(ahead),
        )
        .fill_null(MISSING)
    )
    return read.with_columns(clock=clocks)
