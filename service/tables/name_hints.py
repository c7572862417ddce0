"""What a column's name suggests. A name only settles what the cells leave open."""

import re


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


IDENTIFIERS = _vocabulary("id uid uuid guid key idx rownum rowid serial")
NUMBERINGS = IDENTIFIERS | _vocabulary("no nr nbr num number code name ref")
SUBJECTS = _vocabulary(
    "account card client customer cust device driver employee engine household individual machine member participant "
    "patient person player respondent sensor student subject unit user vehicle"
)
STAMPS = _vocabulary("step tick timestep timestamp ts epoch date datetime dt")
STEPS = STAMPS | _vocabulary("time t period wave week year")  # in the plural these are durations
TIMES = STEPS | _vocabulary("at minute hour day month")  # the last four may also come round again
OF_AN_EVENT = NUMBERINGS | _vocabulary(
    "event tx txn trans transaction payment paid order ordered purchase sale visit sample reading read record recorded "
    "logged observed measured sent unix utc index seconds days ms"
)
BIRTHS = _vocabulary("birth birthday birthdate born dob dateofbirth")
MILESTONES = _vocabulary(
    "signup signed joined join opened registered registration enrolled hired hire since first last built installed "
    "manufactured founded expiry expires expiration due updated modified active login"
)
NOTES = _vocabulary(
    "note notes comment comments remark remarks description desc complaint summary narrative message memo review "
    "feedback text subject reason details"
)
NAMES = _vocabulary(
    "name names fullname firstname lastname surname username author owner contact address addr street city email url "
    "phone code"
)


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def mentions(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(name))


def names_an_identifier(name: str) -> bool:
    """As in `id`, `card_id`, `customerID` and `id_client`, but not `paid`."""
    found = words(name)
    return bool(found) and (found[-1] in IDENTIFIERS or found[0] == "id")


def names_a_name(name: str) -> bool:
    """As in `full_name`, `address_2`, `order_id` and `customer`, but not `customer_note` or an e-mail's `subject`."""
    found = words(name)
    return (
        bool(found)
        and found[-1] not in NOTES
        and (found[-1] in NAMES or names_an_identifier(name) or names_a_subject(name))
    )


def names_only_a_time(name: str) -> bool:
    """As in `step`, `paid_at` and `tx_time_days`, but not `response_time`, `policy_start_date` or `minute`."""
    found = set(words(name))
    return bool(found & (STEPS | {"at", "day"})) and found <= TIMES | OF_AN_EVENT


def names_a_subject(name: str) -> bool:
    """As in `id`, `patient` and `customer_no`, but not `customer_age` or `merchant_id`: new rows bring new ones."""
    found = [word.removesuffix("id") if word.removesuffix("id") in SUBJECTS else word for word in words(name)]
    rest = [word for word in found if word not in NUMBERINGS]
    return rest[-1] in SUBJECTS and (len(rest) == 1 or found != rest) if rest else names_an_identifier(name)
